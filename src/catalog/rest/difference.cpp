#include "catalog/rest/difference.h"

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "catalog/rest/options.h"

namespace freshet::catalog::rest {
namespace {

using iceberg::Snapshot;
using iceberg::TableMetadata;

std::set<int64_t> SnapshotIds(const TableMetadata& table) {
  return {std::from_range, table.snapshots | std::views::transform(&Snapshot::id)};
}

template <typename Map>
bool HoldsPair(const Map& map, const typename Map::value_type& pair) {
  const auto found = map.find(pair.first);
  return found != map.end() && found->second == pair.second;
}

bool WouldBeAccepted(const TableMetadata& latest, const TableMetadata& base,
                     const Difference& difference) {
  const auto is_unmoved = [&](const std::string& ref) {
    return HeadOf(latest, ref) == HeadOf(base, ref);
  };
  // A commit to another branch takes the sequence number, though it breaks no requirement.
  const auto is_overtaken = [&](const Snapshot& snapshot) {
    return latest.format_version > 1 && snapshot.parent_id &&
           snapshot.sequence_number <= latest.last_sequence_number;
  };
  return std::ranges::all_of(difference.guarded_refs, is_unmoved) &&
         std::ranges::none_of(difference.added_snapshots, is_overtaken) &&
         latest.current_schema_id == base.current_schema_id &&
         latest.default_spec_id == base.default_spec_id &&
         (!difference.changes_schema || latest.last_column_id == base.last_column_id) &&
         (!difference.changes_spec || latest.last_partition_id == base.last_partition_id) &&
         (!difference.changes_order || DefaultOrderId(latest) == DefaultOrderId(base));
}

// For a commit that adds no snapshot, and so leaves no id to look for.
bool ShowsChanges(const TableMetadata& latest, const TableMetadata& base, const TableMetadata& next,
                  const Difference& difference) {
  const Difference left(latest, next);
  const auto is_left = [](const auto& items) {
    return [&](const auto& item) { return std::ranges::contains(items, item); };
  };
  return latest.format_version >= next.format_version &&
         (next.location == base.location || latest.location == next.location) &&
         (!difference.changes_schema ||
          HaveSameFields(latest.CurrentSchema(), next.CurrentSchema())) &&
         (!difference.changes_spec || latest.DefaultSpec().fields == next.DefaultSpec().fields) &&
         (!difference.changes_order || DefaultOrderId(latest) != DefaultOrderId(base)) &&
         std::ranges::none_of(difference.changed_refs, is_left(left.changed_refs)) &&
         std::ranges::none_of(difference.removed_snapshots, is_left(left.removed_snapshots)) &&
         std::ranges::none_of(difference.set_properties, is_left(left.set_properties)) &&
         std::ranges::none_of(difference.removed_properties, is_left(left.removed_properties));
}

// For a snapshot that is absent and can no longer be added. It may have come and expired.
Effect EffectOfAbsent(const TableMetadata& latest, const TableMetadata& base,
                      const Snapshot& ours) {
  const bool is_numbered = base.format_version > 1;
  if (is_numbered && latest.last_sequence_number < ours.sequence_number) return Effect::kImpossible;
  if (!is_numbered && ours.parent_id && latest.current_snapshot_id == ours.parent_id) {
    return Effect::kImpossible;
  }
  const auto took_its_place = [&](const Snapshot& other) {
    return is_numbered
               ? other.sequence_number == ours.sequence_number
               : other.parent_id == ours.parent_id && base.FindSnapshot(other.id) == nullptr;
  };
  return std::ranges::any_of(latest.snapshots, took_its_place) ? Effect::kImpossible
                                                               : Effect::kHidden;
}

}  // namespace

Difference::Difference(const TableMetadata& base, const TableMetadata& next) {
  const bool is_first = base.schemas.empty();
  changes_schema = is_first || next.current_schema_id != base.current_schema_id;
  changes_spec = is_first || next.default_spec_id != base.default_spec_id;
  changes_order = is_first || DefaultOrderId(next) != DefaultOrderId(base);

  std::set<int64_t> unmatched = SnapshotIds(base);
  for (const Snapshot& snapshot : next.snapshots) {
    if (unmatched.erase(snapshot.id) == 0) added_snapshots.push_back(snapshot);
  }
  removed_snapshots.assign_range(unmatched);

  for (const auto& ref : next.refs) {
    if (!HoldsPair(base.refs, ref)) changed_refs.insert(ref.first);
  }
  for (const auto& [name, ref] : base.refs) {
    if (!next.refs.contains(name)) changed_refs.insert(name);
    // A catalog drops a branch that has meanwhile been moved to a removed snapshot.
    if (!removed_snapshots.empty()) guarded_refs.insert(name);
  }
  guarded_refs.insert_range(changed_refs);
  guarded_refs.insert("main");

  for (const auto& property : next.properties) {
    if (!HoldsPair(base.properties, property)) set_properties.insert(property);
  }
  for (const auto& [key, value] : base.properties) {
    if (!next.properties.contains(key)) removed_properties.push_back(key);
  }
}

Effect EffectOn(const TableMetadata& latest, const TableMetadata& base, const TableMetadata& next) {
  // The table that was meant may live on under another name.
  if (!base.uuid.empty() && !EqualsIgnoreCase(latest.uuid, base.uuid)) return Effect::kHidden;
  const Difference difference(base, next);
  const bool is_possible = WouldBeAccepted(latest, base, difference);
  if (difference.added_snapshots.empty()) {
    if (ShowsChanges(latest, base, next, difference)) return Effect::kAlike;
    return is_possible ? Effect::kPossible : Effect::kImpossible;
  }
  const Snapshot& ours = difference.added_snapshots.back();
  const auto tells_of_it = [&](const Snapshot& snapshot) {
    return snapshot.id == ours.id || snapshot.parent_id == ours.id;
  };
  if (std::ranges::any_of(latest.snapshots, tells_of_it)) return Effect::kMade;
  return is_possible ? Effect::kPossible : EffectOfAbsent(latest, base, ours);
}

std::optional<int64_t> HeadOf(const TableMetadata& table, const std::string& ref) {
  const auto found = table.refs.find(ref);
  return found == table.refs.end() ? std::nullopt : std::optional(found->second.snapshot_id);
}

int64_t DefaultOrderId(const TableMetadata& table) {
  return ParseInteger(ValueOf(table.other_members, "default-sort-order-id")).value_or(0);
}

bool HaveSameFields(const iceberg::Schema& a, const iceberg::Schema& b) {
  return a.fields == b.fields &&
         std::ranges::is_permutation(a.identifier_field_ids, b.identifier_field_ids);
}

}  // namespace freshet::catalog::rest
