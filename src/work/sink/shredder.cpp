#include "work/sink/shredder.h"

#include <cstring>

#include "base/error.h"
#include "work/sink/plain_values.h"

namespace freshet::work {
namespace {

using engine::ColumnView;

[[noreturn]] void RefuseNull(const Branch& branch) {
  Fail(ErrorKind::kInvalid, "The column {} cannot be NULL", branch.name);
}

template <typename Stored>
void CopyValues(const ColumnView& entries, std::span<const uint32_t> places, std::string& fixed) {
  fixed.resize_and_overwrite(places.size() * sizeof(Stored), [&](char* start, size_t) {
    const Stored* values = &entries.At<Stored>(0);
    char* out = start;
    for (const uint32_t place : places) {
      std::memcpy(out, &values[place], sizeof(Stored));
      out += sizeof(Stored);
    }
    return out - start;
  });
}

}  // namespace

void LeafValues::Clear() {
  levels = values = 0;
  definitions.clear();
  repetitions.clear();
  fixed.clear();
  texts.clear();
}

bool IsPlainColumn(const Layout& layout, const Branch& branch, const ColumnView& column) {
  return branch.children.empty() && branch.first_leaf < branch.end_leaf &&
         IsStoredAsItIs(layout.leaves[branch.first_leaf], column);
}

void PresentValues::Find(const Branch& branch, const ColumnView& column,
                         std::span<const uint32_t> rows) {
  if (places_.size() < rows.size()) places_.resize(rows.size());
  count_ = column.PlacesOfValues(rows, places_.data());
  definitions_.clear();
  if (count_ == rows.size()) return;
  if (branch.required) RefuseNull(branch);
  definitions_.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) definitions_[i] = column.IsNull(rows[i]) ? 0 : 1;
}

std::span<const LeafValues> Shredder::Shred(std::span<const ColumnView> columns,
                                            std::span<const uint32_t> rows) {
  for (size_t i = 0; i < layout_.columns.size(); ++i) Shred(layout_.columns[i], columns[i], rows);
  return leaves_;
}

std::span<const LeafValues> Shredder::Shred(const Branch& branch, const ColumnView& column,
                                            std::span<const uint32_t> rows) {
  const auto leaves =
      std::span(leaves_).subspan(branch.first_leaf, branch.end_leaf - branch.first_leaf);
  for (LeafValues& leaf : leaves) leaf.Clear();
  if (IsPlainColumn(layout_, branch, column)) {
    AddPlainColumn(branch, column, rows);
  } else {
    for (const uint32_t row : rows) AddValue(branch, column, row, 0);
  }
  return leaves;
}

void Shredder::AddPlainColumn(const Branch& branch, const ColumnView& column,
                              std::span<const uint32_t> rows) {
  present_.Find(branch, column, rows);
  const std::span<const uint32_t> places = present_.places();
  const ColumnView entries = column.Entries();
  LeafValues& held = leaves_[branch.first_leaf];
  held.levels = rows.size();
  held.values = places.size();
  held.definitions = present_.definitions();
  if (const size_t width = column.width(); width != 0) {
    (width == 1   ? CopyValues<uint8_t>
     : width == 4 ? CopyValues<uint32_t>
                  : CopyValues<uint64_t>)(entries, places, held.fixed);
    return;
  }
  held.texts.resize(places.size());
  for (size_t i = 0; i < places.size(); ++i) held.texts[i] = entries.Bytes(places[i]);
}

void Shredder::AddValue(const Branch& branch, const ColumnView& column, size_t row,
                        int16_t repetition) {
  if (branch.first_leaf == branch.end_leaf) return;
  if (column.IsNull(row)) {
    if (branch.required) RefuseNull(branch);
    AddLevels(branch, static_cast<int16_t>(branch.defined - 1), repetition);
    return;
  }
  if (branch.children.empty()) {
    LeafValues& held = leaves_[branch.first_leaf];
    const Leaf& leaf = layout_.leaves[branch.first_leaf];
    if (leaf.width == 0) {
      held.texts.push_back(column.Bytes(row));
    } else {
      AppendPlainValue(leaf, column.Bytes(row), held.fixed);
    }
    ++held.values;
    AddLevels(branch, branch.defined, repetition);
    return;
  }
  const auto items =
      column.has_items() ? column.At<ColumnView::Items>(row) : ColumnView::Items{row, 1};
  if (items.count == 0) AddLevels(branch, branch.defined, repetition);
  for (size_t item = 0; item < items.count; ++item) {
    for (size_t i = 0; i < branch.children.size(); ++i) {
      AddValue(branch.children[i], column.Members()[i], items.first + item,
               item == 0 ? repetition : branch.repeated);
    }
  }
}

void Shredder::AddLevels(const Branch& branch, int16_t definition, int16_t repetition) {
  for (size_t i = branch.first_leaf; i < branch.end_leaf; ++i) {
    LeafValues& held = leaves_[i];
    ++held.levels;
    held.definitions.push_back(definition);
    if (layout_.leaves[i].repeated > 0) held.repetitions.push_back(repetition);
  }
}

}  // namespace freshet::work
