#include "iceberg/updates.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/metadata_json.h"
#include "iceberg/schema_json.h"

namespace freshet::iceberg {
namespace {

constexpr const char* kSortOrders = "sort-orders";
constexpr const char* kDefaultSortOrder = "default-sort-order-id";
constexpr int kLastAdded = -1;

// Far more than any table has had, and small enough to add to and multiply.
constexpr int64_t kHighestSequenceNumber = int64_t{1} << 40;
constexpr int64_t kHighestRowId = int64_t{1} << 60;

Json CarriedList(const TableMetadata& table, const char* name) {
  const auto found = table.other_members.find(name);
  return found == table.other_members.end() ? Json::array() : ParseJson(found->second);
}

// Gives the id of the item that `is_same` accepts, after adding `item` if there is none. The
// client's files may name its id, so that is kept if it is free.
template <typename Item, typename IsSame>
int AddOnce(std::vector<Item>& items, Item item, const IsSame& is_same) {
  if (const auto same = std::ranges::find_if(items, is_same); same != items.end()) return same->id;
  const int highest = std::ranges::max_element(items, {}, &Item::id)->id;
  if (item.id <= highest || item.id - highest > 1000) item.id = highest + 1;
  return items.emplace_back(std::move(item)).id;
}

class Updater {
 public:
  explicit Updater(const TableMetadata& base) : base_(base), next_(NextVersion(base)) {}

  std::optional<TableMetadata> Run(std::span<const Json> updates) {
    const TableMetadata unchanged = next_;
    for (const Json& update : updates) Apply(update);
    if (next_ == unchanged) return std::nullopt;
    CheckEvolution(base_, next_);
    LogHead();
    return std::move(next_);
  }

 private:
  void Apply(const Json& update) {
    static const std::map<std::string_view, void (Updater::*)(const Json&)> kActions = {
        {"assign-uuid", &Updater::AssignUuid},
        {"set-location", &Updater::SetLocation},
        {"upgrade-format-version", &Updater::Upgrade},
        {"add-schema", &Updater::AddSchema},
        {"set-current-schema", &Updater::SetSchema},
        {"add-spec", &Updater::AddSpec},
        {"set-default-spec", &Updater::SetSpec},
        {"add-sort-order", &Updater::AddOrder},
        {"set-default-sort-order", &Updater::SetOrder},
        {"add-snapshot", &Updater::AddSnapshot},
        {"remove-snapshots", &Updater::RemoveSnapshots},
        {"set-snapshot-ref", &Updater::SetRef},
        {"remove-snapshot-ref", &Updater::RemoveRef},
        {"set-properties", &Updater::SetProperties},
        {"remove-properties", &Updater::RemoveProperties},
        {"set-statistics", &Updater::ChangeStatistics},
        {"remove-statistics", &Updater::ChangeStatistics},
        {"set-partition-statistics", &Updater::ChangeStatistics},
        {"remove-partition-statistics", &Updater::ChangeStatistics}};
    const std::string& action = StringMember(update, "action");
    const auto found = kActions.find(action);
    if (found == kActions.end())
      Fail(ErrorKind::kInvalid, "The update '{}' is not supported", action);
    (this->*found->second)(update);
  }

  void AssignUuid(const Json& update) {
    if (EqualsIgnoreCase(StringMember(update, "uuid"), next_.uuid)) return;
    Fail(ErrorKind::kInvalid, "A table's uuid cannot change");
  }

  void SetLocation(const Json& update) {
    if (StringMember(update, "location") == next_.location) return;
    Fail(ErrorKind::kInvalid, "The table cannot move from its location, {}", next_.location);
  }

  void Upgrade(const Json& update) {
    const int version = IntMember(update, "format-version");
    if (version != next_.format_version) next_ = UpgradeFormat(next_, version);
  }

  static int Chosen(const Json& update, const char* member, std::optional<int> last_added) {
    const int id = IntMember(update, member);
    if (id != kLastAdded) return id;
    if (last_added) return *last_added;
    Fail(ErrorKind::kInvalid, "The {} is -1, but no update before it adds one", member);
  }

  void AddSchema(const Json& update) {
    const Schema schema = ParseSchema(Member(update, "schema"));
    next_.last_column_id = std::max(next_.last_column_id, HighestFieldId(schema.fields));
    added_schema_ = AddOnce(next_.schemas, schema, [&](const Schema& known) {
      return known.fields == schema.fields &&
             std::ranges::is_permutation(known.identifier_field_ids, schema.identifier_field_ids);
    });
  }

  void SetSchema(const Json& update) {
    const int id = Chosen(update, "schema-id", added_schema_);
    if (!next_.FindSchema(id)) Fail(ErrorKind::kInvalid, "The table has no schema {}", id);
    next_.current_schema_id = id;
  }

  void AddSpec(const Json& update) {
    const Json& given = Member(update, "spec");
    const PartitionSpec spec =
        ParseSpec(OptionalInt(given, "spec-id").value_or(0), Member(given, "fields"));
    for (const PartitionField& field : spec.fields) {
      next_.last_partition_id = std::max(next_.last_partition_id, field.field_id);
    }
    added_spec_ = AddOnce(next_.specs, spec,
                          [&](const PartitionSpec& known) { return known.fields == spec.fields; });
  }

  void SetSpec(const Json& update) {
    const int id = Chosen(update, "spec-id", added_spec_);
    if (!next_.FindSpec(id)) Fail(ErrorKind::kInvalid, "The table has no partition spec {}", id);
    next_.default_spec_id = id;
  }

  void AddOrder(const Json& update) {
    added_order_ = AddSortOrder(next_, Member(Member(update, "sort-order"), "fields"));
  }

  void SetOrder(const Json& update) {
    SetDefaultSortOrder(next_, Chosen(update, "sort-order-id", added_order_));
  }

  void AddSnapshot(const Json& update) {
    Snapshot snapshot = ParseSnapshot(Member(update, "snapshot"));
    const auto require = [&](bool holds, const char* fault) {
      if (!holds) Fail(ErrorKind::kInvalid, "The snapshot {} {}", snapshot.id, fault);
    };
    require(!next_.FindSnapshot(snapshot.id), "is in the table already");
    require(!snapshot.manifest_list.empty(), "has no manifest list");
    require(next_.FindSchema(snapshot.schema_id.value_or(next_.current_schema_id)) != nullptr,
            "names a schema that the table lacks");
    require(snapshot.sequence_number <= kHighestSequenceNumber, "has too high a sequence number");
    bool is_stale = snapshot.sequence_number <= next_.last_sequence_number ||
                    (snapshot.parent_id && !next_.FindSnapshot(*snapshot.parent_id));
    if (next_.format_version >= 3) {
      const int64_t first = snapshot.first_row_id.value_or(-1);
      const int64_t count = snapshot.added_rows.value_or(-1);
      require(std::min(first, count) >= 0 && std::max(first, count) <= kHighestRowId,
              "lacks a valid first-row-id or added-rows");
      is_stale |= first < next_.next_row_id;
      next_.next_row_id = first + count;
    }
    if (is_stale) {
      Fail(ErrorKind::kConflict,
           "The snapshot {} was made from an earlier version of the table. Load it again and retry",
           snapshot.id);
    }
    next_.last_sequence_number = snapshot.sequence_number;
    next_.snapshots.push_back(std::move(snapshot));
  }

  void RemoveSnapshots(const Json& update) {
    std::vector<int64_t> ids;
    for (const Json& id : AsArray(Member(update, "snapshot-ids"), "snapshot-ids")) {
      if (next_.FindSnapshot(AsLong(id, "snapshot-ids"))) ids.push_back(AsLong(id, "snapshot-ids"));
    }
    if (!ids.empty()) next_ = ExpireSnapshots(next_, ids);
  }

  void SetRef(const Json& update) {
    const std::string& name = StringMember(update, "ref-name");
    const SnapshotRef ref = ParseRef(update);
    if (!next_.FindSnapshot(ref.snapshot_id)) {
      Fail(ErrorKind::kInvalid, "The table has no snapshot {} for '{}'", ref.snapshot_id, name);
    }
    next_.refs[name] = ref;
    if (name != "main") return;
    if (ref.is_tag) Fail(ErrorKind::kInvalid, "'main' must be a branch");
    next_.current_snapshot_id = ref.snapshot_id;
  }

  void RemoveRef(const Json& update) {
    const std::string& name = StringMember(update, "ref-name");
    next_.refs.erase(name);
    if (name == "main") next_.current_snapshot_id.reset();
  }

  void SetProperties(const Json& update) {
    for (const auto& [key, text] : TextMembers(update, "updates")) next_.properties[key] = text;
  }

  void RemoveProperties(const Json& update) {
    for (const Json& key : OptionalArray(update, "removals")) {
      next_.properties.erase(AsString(key, "removals"));
    }
  }

  // A snapshot has at most one file of each kind.
  void ChangeStatistics(const Json& update) {
    const std::string& action = StringMember(update, "action");
    const char* kind = action.contains("partition") ? "partition-statistics" : "statistics";
    const Json* added = action.starts_with("set") ? &Member(update, kind) : nullptr;
    const int64_t id = LongMember(added ? *added : update, "snapshot-id");
    Json files = Json::array();
    for (const Json& file : CarriedList(next_, kind)) {
      if (LongMember(file, "snapshot-id") != id) files.push_back(file);
    }
    if (added) {
      if (!next_.FindSnapshot(id)) Fail(ErrorKind::kInvalid, "The table has no snapshot {}", id);
      StringMember(*added, "statistics-path");
      LongMember(*added, "file-size-in-bytes");
      files.push_back(*added);
    }
    next_.other_members[kind] = PrintJson(files);
  }

  // Only where a commit ends was the table ever seen. The client's clock may be wrong.
  void LogHead() {
    const Snapshot* head = next_.CurrentSnapshot();
    if (head == nullptr || head->id == base_.current_snapshot_id) return;
    auto& log = next_.snapshot_log;
    const int64_t time = base_.FindSnapshot(head->id)
                             ? next_.last_updated_ms
                             : std::min(head->timestamp_ms, next_.last_updated_ms);
    log.push_back({log.empty() ? time : std::max(time, log.back().timestamp_ms), head->id});
  }

  const TableMetadata& base_;
  TableMetadata next_;
  std::optional<int> added_schema_, added_spec_, added_order_;
};

}  // namespace

std::optional<TableMetadata> ApplyUpdates(const TableMetadata& base,
                                          std::span<const Json> updates) {
  return Updater(base).Run(updates);
}

int AddSortOrder(TableMetadata& table, const Json& fields) {
  for (const Json& field : AsArray(fields, "fields")) {
    IntMember(field, "source-id");
    const std::string& direction = StringMember(field, "direction");
    const std::string& nulls = StringMember(field, "null-order");
    if ((direction != "asc" && direction != "desc") ||
        (nulls != "nulls-first" && nulls != "nulls-last") ||
        ParseTransform(StringMember(field, "transform")).kind == TransformKind::kUnknown) {
      Fail(ErrorKind::kInvalid, "A table cannot be sorted by {}", PrintJson(field));
    }
  }
  Json orders = CarriedList(table, kSortOrders);
  int highest = 0;
  for (const Json& order : orders) {
    if (Member(order, "fields") == fields) return IntMember(order, "order-id");
    highest = std::max(highest, IntMember(order, "order-id"));
  }
  const int id = fields.empty() ? 0 : highest + 1;
  orders.push_back({{"order-id", id}, {"fields", fields}});
  table.other_members[kSortOrders] = PrintJson(orders);
  return id;
}

int DefaultSortOrder(const TableMetadata& table) {
  const auto found = table.other_members.find(kDefaultSortOrder);
  return found == table.other_members.end() ? 0
                                            : AsInt(ParseJson(found->second), kDefaultSortOrder);
}

void SetDefaultSortOrder(TableMetadata& table, int id) {
  const auto is_it = [&](const Json& order) { return IntMember(order, "order-id") == id; };
  if (std::ranges::none_of(CarriedList(table, kSortOrders), is_it)) {
    Fail(ErrorKind::kInvalid, "The table has no sort order {}", id);
  }
  table.other_members[kDefaultSortOrder] = std::to_string(id);
}

Properties TextMembers(const Json& object, const char* name) {
  Properties texts;
  const Json* members = FindMember(object, name);
  if (members == nullptr) return texts;
  if (!members->is_object()) Fail(ErrorKind::kCorrupt, "'{}' is not an object", name);
  for (const auto& [key, value] : members->items()) texts[key] = AsString(value, key);
  return texts;
}

}  // namespace freshet::iceberg
