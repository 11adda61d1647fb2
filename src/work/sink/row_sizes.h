#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/column_view.h"

namespace freshet::work {

// Tells how much memory each row of a query's chunks takes. A short string from a dictionary
// counts as the mean of its entries.
class RowSizes {
 public:
  void Measure(std::span<const engine::ColumnView> columns, size_t rows);

  std::span<const int64_t> sizes() const { return sizes_; }

 private:
  struct KnownDictionary {
    std::string id;
    size_t usual_size = 0;
  };

  static size_t UsualSize(const engine::ColumnView& column, KnownDictionary& known);

  std::vector<KnownDictionary> dictionaries_;  // The last that each column had.
  std::vector<int64_t> sizes_;
};

}  // namespace freshet::work
