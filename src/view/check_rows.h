#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "table/exchange.h"
#include "view/check_columns.h"

// Compares two multisets of rows in bounded memory.
namespace freshet::view {

struct RowDifferences {
  struct Example {
    int64_t copies = 0;  // Positive if the view lacks them, and negative if it has too many.
    std::string text;
  };

  int64_t missing = 0, extra = 0;
  std::vector<Example> examples;
};

// `expected` has the fields of the view's schema as WithDigests gives them, and `stored` are files
// of the view. There is a match for each field.
RowDifferences CompareRows(const iceberg::TableMetadata& view, const table::Exchange& expected,
                           std::span<const scan::Input> stored, const std::vector<Match>& matches,
                           size_t most_examples, work::Executor& executor);

}  // namespace freshet::view
