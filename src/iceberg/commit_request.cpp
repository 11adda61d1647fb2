#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "iceberg/requests.h"
#include "iceberg/updates.h"

namespace freshet::iceberg {
namespace {

struct NumberRequirement {
  std::string_view type;
  const char* member;
  int (*of)(const TableMetadata&);
};

constexpr NumberRequirement kNumberRequirements[] = {
    {"assert-current-schema-id", "current-schema-id",
     [](const TableMetadata& table) { return table.current_schema_id; }},
    {"assert-last-assigned-field-id", "last-assigned-field-id",
     [](const TableMetadata& table) { return table.last_column_id; }},
    {"assert-last-assigned-partition-id", "last-assigned-partition-id",
     [](const TableMetadata& table) { return table.last_partition_id; }},
    {"assert-default-spec-id", "default-spec-id",
     [](const TableMetadata& table) { return table.default_spec_id; }},
    {"assert-default-sort-order-id", "default-sort-order-id", DefaultSortOrder}};

void CheckRef(const Json& requirement, const TableMetadata& table) {
  const std::string& name = StringMember(requirement, "ref");
  const std::optional<int64_t> required = OptionalLong(requirement, "snapshot-id");
  const auto ref = table.refs.find(name);
  const auto actual =
      ref == table.refs.end() ? std::nullopt : std::optional(ref->second.snapshot_id);
  if (actual == required) return;
  const auto describe = [](std::optional<int64_t> id) {
    return id ? Format("snapshot {}", *id) : "no snapshot";
  };
  Fail(ErrorKind::kConflict,
       "Another commit came first: '{}' is at {}, not at {}. Load the table again and retry", name,
       describe(actual), describe(required));
}

void CheckRequirement(const Json& requirement, const TableMetadata& table) {
  const std::string& type = StringMember(requirement, "type");
  const auto* number = std::ranges::find(kNumberRequirements, type, &NumberRequirement::type);
  if (number != std::end(kNumberRequirements)) {
    const std::optional<int> required = OptionalInt(requirement, number->member);
    if (required == number->of(table)) return;
    Fail(ErrorKind::kConflict, "Another commit came first: the table's {} is now {}",
         number->member, number->of(table));
  }
  if (type == "assert-ref-snapshot-id") {
    CheckRef(requirement, table);
  } else if (type == "assert-table-uuid") {
    if (EqualsIgnoreCase(StringMember(requirement, "uuid"), table.uuid)) return;
    Fail(ErrorKind::kConflict, "The name now belongs to another table, whose uuid is {}",
         table.uuid);
  } else if (type == "assert-create") {
    if (table.file_location.empty()) return;
    Fail(ErrorKind::kConflict, "The table exists already");
  } else {
    Fail(ErrorKind::kInvalid, "The requirement '{}' is not supported", type);
  }
}

}  // namespace

CommitRequest::CommitRequest(std::string_view body)
    : body_(ReadingRequest([&] {
        auto json = std::make_shared<const Json>(ParseJson(body));
        AsArray(Member(*json, "updates"), "updates");
        return json;
      })) {}

std::optional<std::string> CommitRequest::CreatedUuid() const {
  return ReadingRequest([&]() -> std::optional<std::string> {
    const auto creates = [](const Json& item) {
      return StringMember(item, "type") == "assert-create";
    };
    if (std::ranges::none_of(OptionalArray(*body_, "requirements"), creates)) return std::nullopt;
    for (const Json& update : OptionalArray(*body_, "updates")) {
      if (StringMember(update, "action") == "assign-uuid") {
        return ToLower(StringMember(update, "uuid"));
      }
    }
    Fail(ErrorKind::kInvalid, "A commit that creates a table must assign the staged table's uuid");
  });
}

std::optional<int64_t> CommitRequest::RequiredHead() const {
  return ReadingRequest([&]() -> std::optional<int64_t> {
    for (const Json& item : OptionalArray(*body_, "requirements")) {
      if (StringMember(item, "type") == "assert-ref-snapshot-id" &&
          StringMember(item, "ref") == "main") {
        return OptionalLong(item, "snapshot-id");
      }
    }
    return std::nullopt;
  });
}

std::optional<TableMetadata> CommitRequest::ApplyTo(const TableMetadata& base) const {
  return ReadingRequest([&] {
    for (const Json& item : OptionalArray(*body_, "requirements")) CheckRequirement(item, base);
    return ApplyUpdates(base, OptionalArray(*body_, "updates"));
  });
}

}  // namespace freshet::iceberg
