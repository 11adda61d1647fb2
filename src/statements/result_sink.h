#pragma once

#include <span>
#include <string>

#include "base/value.h"

namespace freshet::statements {

struct ResultColumn {
  std::string name;
  Type type;
};

// Receives a statement's rows as they are produced. A statement without rows calls nothing. An
// error can follow any number of rows. A sink that throws ends the statement with that error.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  virtual void Begin(std::span<const ResultColumn> columns) = 0;
  virtual void Add(std::span<const Value> row) = 0;
};

}  // namespace freshet::statements
