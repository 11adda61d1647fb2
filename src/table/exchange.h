#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "plan/expr.h"
#include "scan/batch.h"
#include "work/executor.h"

namespace freshet::table {

// The type that carries a value through a temporary file. No number there holds every LARGEINT, so
// that is text.
Type SpooledType(Type type);

// The columns as items of a SELECT, each followed by a comma, cast to such types and back.
std::string ToSpooled(std::span<const plan::Column> columns);
std::string FromSpooled(std::span<const plan::Column> columns);

// Temporary files that one step of a job writes and a later one reads. They go with the object.
class Exchange {
 public:
  explicit Exchange(const work::Executor& executor) : folder_(executor.scratch().path()) {}

  work::Unit Write(engine::Query query) const {
    return {std::move(query), work::ExchangeOutput{folder_.path()}};
  }

  // Takes what such units wrote, in place of any earlier files.
  void Finish(work::Outcome outcome) { files_ = std::move(outcome.files); }

  bool empty() const { return files_.empty(); }
  int64_t Rows() const;
  int64_t Bytes() const;  // Compressed.

  // False only if the column is known to be NULL throughout.
  bool MayHave(const std::string& column) const;

  // REQUIRES: not empty().
  std::string Select() const;
  // The rows in which the column holds a row id of the batch.
  std::string SelectBatch(const std::string& id_column, const scan::Batch& batch) const;

 private:
  work::Scratch folder_;
  std::vector<work::WrittenFile> files_;
};

}  // namespace freshet::table
