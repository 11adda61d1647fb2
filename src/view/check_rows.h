#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "plan/node.h"
#include "table/exchange.h"

// Compares two multisets of rows in bounded memory.
namespace freshet::view {

// For each column of the query, whether its last digits may depend on the order of rows.
std::vector<bool> InexactColumns(const plan::Node& root);

struct RowDifferences {
  struct Example {
    int64_t copies = 0;  // Positive if the view lacks them, and negative if it has too many.
    std::string text;
  };

  int64_t missing = 0, extra = 0;
  std::vector<Example> examples;
};

// `expected` has the fields of the view's schema, named by scan::FieldName, and `stored` are files
// of the view. Inexact columns count as equal if they differ only by rounding.
RowDifferences CompareRows(const iceberg::TableMetadata& view, const table::Exchange& expected,
                           std::span<const scan::Input> stored, const std::vector<bool>& is_inexact,
                           size_t most_examples, work::Executor& executor);

}  // namespace freshet::view
