#include "catalog/rest/requests.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "catalog/rest/difference.h"
#include "iceberg/json.h"
#include "iceberg/metadata_json.h"
#include "iceberg/schema_json.h"

namespace freshet::catalog::rest {
namespace {

using iceberg::Json;
using iceberg::TableMetadata;

constexpr int kLastAdded = -1;  // The catalog gives the ids of schemas, specs and orders.

Json SpecJson(const iceberg::PartitionSpec& spec) {
  Json json;
  json["spec-id"] = spec.id;
  json["fields"] = iceberg::SpecFieldsJson(spec);
  return json;
}

Json DefaultOrderJson(const TableMetadata& table) {
  if (const auto found = table.other_members.find("sort-orders");
      found != table.other_members.end()) {
    for (const Json& order : iceberg::ParseJson(found->second)) {
      if (iceberg::LongMember(order, "order-id") == DefaultOrderId(table)) return order;
    }
  }
  return iceberg::ParseJson(R"({"order-id":0,"fields":[]})");
}

Json IdentifierJson(const Namespace& space, const std::string& name) {
  Json json;
  json["namespace"] = space;
  json["name"] = name;
  return json;
}

// The body of a commit, built up part by part.
class Commit {
 public:
  // An empty `base`, which has no schema, stands for a table that does not exist.
  Commit(const TableMetadata& base, const TableMetadata& next)
      : base_(base), next_(next), difference_(base, next) {
    body_["requirements"] = Json::array();
    body_["updates"] = Json::array();
  }

  std::string Print() {
    if (is_first()) {
      Require("assert-create");
      Update("assign-uuid")["uuid"] = next_.uuid;
    } else {
      RequireBase();
    }
    if (is_first() || next_.format_version != base_.format_version) {
      Update("upgrade-format-version")["format-version"] = next_.format_version;
    }
    UpdateSchema();
    UpdateLayout();
    if (next_.location != base_.location) Update("set-location")["location"] = next_.location;
    UpdateSnapshots();
    if (!difference_.set_properties.empty()) {
      Update("set-properties")["updates"] = difference_.set_properties;
    }
    if (!difference_.removed_properties.empty()) {
      Update("remove-properties")["removals"] = difference_.removed_properties;
    }
    return iceberg::PrintJson(body_);
  }

 private:
  bool is_first() const { return base_.schemas.empty(); }

  Json& Require(const char* type) {
    Json& requirement = body_["requirements"].emplace_back();
    requirement["type"] = type;
    return requirement;
  }

  Json& Update(const char* action) {
    Json& update = body_["updates"].emplace_back();
    update["action"] = action;
    return update;
  }

  void RequireBase() {
    if (!base_.uuid.empty()) Require("assert-table-uuid")["uuid"] = base_.uuid;
    for (const std::string& name : difference_.guarded_refs) {
      Json& requirement = Require("assert-ref-snapshot-id");
      requirement["ref"] = name;
      const std::optional<int64_t> head = HeadOf(base_, name);
      requirement["snapshot-id"] = head ? Json(*head) : Json(nullptr);
    }
    Require("assert-current-schema-id")["current-schema-id"] = base_.current_schema_id;
    Require("assert-default-spec-id")["default-spec-id"] = base_.default_spec_id;
    if (difference_.changes_schema) {
      Require("assert-last-assigned-field-id")["last-assigned-field-id"] = base_.last_column_id;
    }
    if (difference_.changes_spec) {
      Require("assert-last-assigned-partition-id")["last-assigned-partition-id"] =
          base_.last_partition_id;
    }
    if (difference_.changes_order) {
      Require("assert-default-sort-order-id")["default-sort-order-id"] = DefaultOrderId(base_);
    }
  }

  // A catalog gives a schema that the table has had before its old id.
  int StoredSchemaId(int id) const {
    const iceberg::Schema* schema = next_.FindSchema(id);
    if (schema == nullptr || base_.FindSchema(id) != nullptr) return id;
    const auto old = std::ranges::find_if(base_.schemas, std::bind_front(HaveSameFields, *schema));
    return old == base_.schemas.end() ? id : old->id;
  }

  void UpdateSchema() {
    int last_column_id = base_.last_column_id;
    std::optional<int> last_added;
    for (const iceberg::Schema& schema : next_.schemas) {
      if (base_.FindSchema(StoredSchemaId(schema.id)) != nullptr) continue;
      last_column_id = std::max(last_column_id, iceberg::HighestFieldId(schema.fields));
      last_added = schema.id;
      Json& update = Update("add-schema");
      update["schema"] = iceberg::SchemaJson(schema);
      update["last-column-id"] = last_column_id;  // Older catalogs need it.
    }
    if (next_.last_column_id > last_column_id) {
      Fail(ErrorKind::kUnsupported, "A REST catalog cannot reserve field ids that no schema has");
    }
    if (!difference_.changes_schema) return;
    Update("set-current-schema")["schema-id"] = last_added == next_.current_schema_id
                                                    ? kLastAdded
                                                    : StoredSchemaId(next_.current_schema_id);
  }

  void UpdateLayout() {
    std::optional<int> last_added;
    for (const iceberg::PartitionSpec& spec : next_.specs) {
      if (base_.FindSpec(spec.id) != nullptr) continue;
      Update("add-spec")["spec"] = SpecJson(spec);
      last_added = spec.id;
    }
    if (difference_.changes_spec) {
      Update("set-default-spec")["spec-id"] =
          last_added == next_.default_spec_id ? kLastAdded : next_.default_spec_id;
    }
    if (difference_.changes_order) {
      Update("add-sort-order")["sort-order"] = DefaultOrderJson(next_);
      Update("set-default-sort-order")["sort-order-id"] = kLastAdded;
    }
  }

  void UpdateSnapshots() {
    for (iceberg::Snapshot snapshot : difference_.added_snapshots) {
      if (snapshot.schema_id) snapshot.schema_id = StoredSchemaId(*snapshot.schema_id);
      Update("add-snapshot")["snapshot"] = iceberg::SnapshotJson(snapshot, next_.format_version);
    }
    for (const std::string& name : difference_.changed_refs) {
      const auto ref = next_.refs.find(name);
      Json& update = Update(ref == next_.refs.end() ? "remove-snapshot-ref" : "set-snapshot-ref");
      update["ref-name"] = name;
      if (ref == next_.refs.end()) continue;
      update["snapshot-id"] = ref->second.snapshot_id;
      update["type"] = ref->second.is_tag ? "tag" : "branch";
      for (const auto& [key, limit] : ref->second.retention) update[key] = limit;
    }
    // Older catalogs take only one in each update.
    for (const int64_t id : difference_.removed_snapshots) {
      Update("remove-snapshots")["snapshot-ids"].push_back(id);
    }
  }

  const TableMetadata& base_;
  const TableMetadata& next_;
  const Difference difference_;
  Json body_;
};

}  // namespace

std::string NamespaceRequest(const Namespace& name) {
  Json body;
  body["namespace"] = name;
  body["properties"] = Json::object();
  return iceberg::PrintJson(body);
}

std::string RenameRequest(const Namespace& from, const std::string& name, const Namespace& to,
                          const std::string& new_name) {
  Json body;
  body["source"] = IdentifierJson(from, name);
  body["destination"] = IdentifierJson(to, new_name);
  return iceberg::PrintJson(body);
}

std::string CreateRequest(const std::string& name, const TableMetadata& wanted, bool is_staged) {
  Json body;
  body["name"] = name;
  if (!wanted.location.empty()) body["location"] = wanted.location;
  body["schema"] = iceberg::SchemaJson(wanted.CurrentSchema());
  body["partition-spec"] = SpecJson(wanted.DefaultSpec());
  body["write-order"] = DefaultOrderJson(wanted);
  body["stage-create"] = is_staged;
  body["properties"] = wanted.properties;
  body["properties"]["format-version"] = std::to_string(wanted.format_version);
  return iceberg::PrintJson(body);
}

std::string CommitRequest(const TableMetadata& base, const TableMetadata& next) {
  return Commit(base, next).Print();
}

std::string FirstCommitRequest(const TableMetadata& table) {
  return Commit(TableMetadata(), table).Print();
}

}  // namespace freshet::catalog::rest
