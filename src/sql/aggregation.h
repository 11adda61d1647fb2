#pragma once

namespace freshet::sql {

// How an AGGREGATE table merges a value column. kNone for its keys, and in every other model.
enum class Aggregation {
  kNone,
  kSum,
  kMin,
  kMax,
  kReplace,
  kReplaceIfNotNull,
  kBitmapUnion,
  kHllUnion,
  kPercentileUnion
};

}  // namespace freshet::sql
