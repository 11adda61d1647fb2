#pragma once

#include <cstdint>
#include <vector>

#include "base/value.h"

namespace freshet::iceberg {

enum class FilterOp : uint8_t {
  kTrue,
  kFalse,
  kAnd,
  kOr,
  kEq,
  kNotEq,
  kLt,
  kLe,
  kGt,
  kGe,
  kIn,
  kIsNull,
  kNotNull,
  kStartsWith,
};

// A condition on rows, used to skip files. As in SQL, a comparison never holds for NULL, and NaN
// is above every number. A default Filter is true.
struct Filter {
  FilterOp op = FilterOp::kTrue;
  std::vector<Filter> children;  // kAnd and kOr.
  int field_id = 0;
  // In the field's own SQL type, a timestamptz in UTC. Any number for kIn, none for the null
  // tests, otherwise one.
  std::vector<Value> values;

  static Filter True() { return {}; }
  static Filter False() { return {.op = FilterOp::kFalse}; }
  static Filter Leaf(int field_id, FilterOp op, std::vector<Value> values = {});

  // These flatten their operands and fold true and false away.
  static Filter And(std::vector<Filter> operands);
  static Filter Or(std::vector<Filter> operands);

  bool operator==(const Filter&) const = default;
};

// The fields that the filter tests, sorted, each once.
std::vector<int> FieldIds(const Filter& filter);

}  // namespace freshet::iceberg
