#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/column_view.h"
#include "work/sink/layout.h"

namespace freshet::work {

// The levels and values of one leaf. Levels that can only be 0 are left out, and so may definition
// levels be if nothing is NULL or repeated.
struct LeafValues {
  void Clear();

  size_t levels = 0;
  size_t values = 0;
  std::vector<uint16_t> definitions;
  std::vector<uint16_t> repetitions;
  std::string fixed;                    // If the leaf has a width.
  std::vector<std::string_view> texts;  // If not.
};

// Whether the branch is a primitive column, and the query's values need no conversion for it.
bool IsPlainColumn(const Layout& layout, const Branch& branch, const engine::ColumnView& column);

// Where such a column has the values of some rows, in its Entries().
class PresentValues {
 public:
  // Throws kInvalid if one is NULL, and the branch is required.
  void Find(const Branch& branch, const engine::ColumnView& column, std::span<const uint32_t> rows);

  std::span<const uint32_t> places() const { return {places_.data(), count_}; }
  // One level for each row, or none if no value is NULL.
  const std::vector<uint16_t>& definitions() const { return definitions_; }

 private:
  std::vector<uint32_t> places_;
  size_t count_ = 0;
  std::vector<uint16_t> definitions_;
};

// Takes a query's rows apart into their leaves. Calls throw kInvalid or kOverflow for a value that
// its field cannot hold. What they give refers to the columns, and lasts until the next call.
class Shredder {
 public:
  explicit Shredder(const Layout& layout) : layout_(layout), leaves_(layout.leaves.size()) {}

  // The leaves of all the layout's columns, or of one.
  std::span<const LeafValues> Shred(std::span<const engine::ColumnView> columns,
                                    std::span<const uint32_t> rows);
  std::span<const LeafValues> Shred(const Branch& branch, const engine::ColumnView& column,
                                    std::span<const uint32_t> rows);

 private:
  void AddPlainColumn(const Branch& branch, const engine::ColumnView& column,
                      std::span<const uint32_t> rows);
  void AddValue(const Branch& branch, const engine::ColumnView& column, size_t row,
                int16_t repetition);
  void AddLevels(const Branch& branch, int16_t definition, int16_t repetition);

  const Layout& layout_;
  std::vector<LeafValues> leaves_;
  PresentValues present_;
};

}  // namespace freshet::work
