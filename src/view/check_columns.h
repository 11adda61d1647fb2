#pragma once

#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "plan/node.h"

// How closely each column of a view can be expected to equal its query's.
namespace freshet::view {

enum class Match {
  kExact,
  kRounded,  // Its last digits may depend on the order of rows.
  kNone,     // It is not compared.
};

// For each column of the query, kExact or kRounded.
std::vector<Match> MatchOfColumns(const plan::Node& root);

// What rests on a PERCENTILE that the query makes. A large one depends on the order of its values.
struct Estimates {
  std::vector<size_t> columns;
  bool decide_rows = false;  // As under HAVING.
};
Estimates FindEstimates(const plan::Node& root);

// Rows with the view's fields, named by scan::FieldName, but with a short text for each sketch.
std::string WithDigests(const iceberg::TableMetadata& view, const std::string& rows);

}  // namespace freshet::view
