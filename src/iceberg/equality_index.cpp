#include "iceberg/equality_index.h"

#include <algorithm>
#include <set>

namespace freshet::iceberg {
namespace {

// Null for a member of a struct: writers disagree on whether its null count includes the struct's.
const Field* TopLevelField(const TableMetadata& table, int64_t id) {
  const auto is_top_level = [&](const Schema& schema) {
    return std::ranges::contains(schema.fields, id, &Field::id);
  };
  if (!std::ranges::any_of(table.schemas, is_top_level)) return nullptr;
  return table.FindField(static_cast<int>(id));
}

// NULL matches NULL, and NaN matches NaN.
bool MayShareValue(const ColumnRange& a, const ColumnRange& b) {
  if ((a.may_have_null && b.may_have_null) || (a.may_have_nan && b.may_have_nan)) return true;
  if (a.all_null || b.all_null) return false;
  return !(a.upper && a.upper < b.lower) && !(b.upper && b.upper < a.lower);
}

bool IsBounded(const ColumnRange& range) {
  return range.lower && range.upper && !range.may_have_null && !range.may_have_nan;
}

}  // namespace

EqualityIndex::EqualityIndex(const TableMetadata& table, const DeleteFiles& deletes)
    : table_(table) {
  for (const DataFilePtr& file : deletes) {
    Entry entry{.file = file};
    for (const int64_t id : file->equality_ids) {
      const Field* field = TopLevelField(table, id);
      if (field != nullptr) entry.keys.push_back({field, StatisticsRange(*file, *field)});
    }
    const auto key = std::ranges::find_if(entry.keys, IsBounded, &Key::range);
    if (key == entry.keys.end()) {
      unbounded_.push_back(std::move(entry));
    } else {
      bounded_[key->field].Add(*key->range.lower, *key->range.upper, entry);
    }
  }
  for (auto& [field, intervals] : bounded_) intervals.Sort();
  std::ranges::sort(unbounded_, std::greater(),
                    [](const Entry& entry) { return entry.file->sequence_number; });
}

void EqualityIndex::Find(const DataFile& data, DeleteFiles& found) const {
  std::map<const Field*, ColumnRange> ranges;
  const auto range_of = [&](const Field* field) -> const ColumnRange& {
    const auto [range, is_new] = ranges.try_emplace(field);
    if (is_new) range->second = RangeOf(table_, data, *field);
    return range->second;
  };
  const auto is_newer = [&](const Entry& entry) {
    return entry.file->sequence_number > data.sequence_number;
  };
  const auto consider = [&](const Entry& entry) {
    const auto may_match = [&](const Key& key) {
      return MayShareValue(key.range, range_of(key.field));
    };
    if (is_newer(entry) && std::ranges::all_of(entry.keys, may_match)) found.push_back(entry.file);
  };
  std::for_each(unbounded_.begin(), std::ranges::partition_point(unbounded_, is_newer), consider);
  for (const auto& [field, intervals] : bounded_) {
    const ColumnRange& range = range_of(field);
    intervals.ForEachOverlapping(range.lower, range.upper, consider);
  }
}

std::vector<int> EqualityFieldIds(const DeleteFiles& deletes) {
  std::set<int> ids;
  for (const DataFilePtr& file : deletes) {
    if (file->content != FileContent::kEqualityDeletes) continue;
    for (const int64_t id : file->equality_ids) ids.insert(static_cast<int>(id));
  }
  return {ids.begin(), ids.end()};
}

}  // namespace freshet::iceberg
