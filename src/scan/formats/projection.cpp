#include "scan/formats/projection.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/avro/schema.h"

namespace freshet::scan::formats {
namespace {

using iceberg::Field;

// The specification reserves the ids above this one, as for the columns of position deletes.
constexpr int kLastTableFieldId = 2147483447;

// By parent id (-1 at the top) and name.
using NameHolders = std::map<std::pair<int, std::string>, std::set<int>>;

void CollectNames(std::span<const Field> fields, int parent, NameHolders& holders) {
  for (const Field& field : fields) {
    holders[{parent, field.name}].insert(field.id);
    CollectNames(field.type.children, field.id, holders);
  }
}

void CollectUnreadableDefaults(std::span<const Field> fields, std::set<int>& ids) {
  for (const Field& field : fields) {
    if (field.has_unreadable_default) ids.insert(field.id);
    CollectUnreadableDefaults(field.type.children, ids);
  }
}

// Avro writers spell out the characters that Avro's names cannot have.
bool IsAmong(const StoredColumn& column, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return column.name == name || column.name == iceberg::avro::LegalName(name);
  });
}

// Old versions of Hive name every column by its position, as in "_col0".
bool IsPositional(const Projection& projection, std::span<const StoredColumn> stored) {
  return std::ranges::all_of(stored, [&](const StoredColumn& column) {
    return (!projection.has_mapping || column.name.starts_with("_col")) &&
           std::ranges::none_of(projection.names,
                                [&](const auto& entry) { return IsAmong(column, entry.second); });
  });
}

}  // namespace

Projection Projection::Of(const iceberg::TableMetadata& table, std::span<const Field> fields) {
  Projection projection{.fields = {fields.begin(), fields.end()}};
  CollectUnreadableDefaults(fields, projection.unreadable_defaults);
  if (auto mapping = iceberg::NameMapping(table)) {
    projection.names = std::move(*mapping);
    projection.has_mapping = true;
  } else {
    NameHolders holders;
    for (const iceberg::Schema& schema : table.schemas) CollectNames(schema.fields, -1, holders);
    for (const auto& [place, ids] : holders) {
      for (const int id : ids) projection.names[id].push_back(place.second);
      if (ids.size() > 1) projection.ambiguous.insert(ids.begin(), ids.end());
    }
  }
  for (const Field& field : fields) {
    if (field.id > kLastTableFieldId) projection.names[field.id] = {field.name};
  }
  return projection;
}

std::vector<std::optional<size_t>> Projection::Match(std::span<const Field> wanted,
                                                     std::span<const StoredColumn> stored) const {
  const bool by_id = std::ranges::any_of(stored, [](const auto& c) { return c.id.has_value(); });
  const bool by_position = !by_id && wanted.data() == fields.data() && IsPositional(*this, stored);
  std::vector<std::optional<size_t>> places;
  for (const Field& field : wanted) {
    std::optional<size_t>& place = places.emplace_back();
    const auto known = names.find(field.id);
    for (size_t i = 0; i < stored.size() && !place; ++i) {
      const bool matches = by_id ? stored[i].id == field.id
                           : by_position
                               ? static_cast<int>(i) + 1 == field.id
                               : known != names.end() && IsAmong(stored[i], known->second);
      if (matches) place = i;
    }
    if (place && !by_id && !by_position && ambiguous.contains(field.id)) {
      Fail(ErrorKind::kUnsupported,
           "it has no field ids, the table has no name mapping, and more than one column has been "
           "named '{}'",
           stored[*place].name);
    }
  }
  return places;
}

Value Projection::AbsentValue(const Field& field, const std::map<int, Value>& stand_ins) const {
  if (const auto found = stand_ins.find(field.id); found != stand_ins.end()) return found->second;
  if (unreadable_defaults.contains(field.id)) {
    Fail(ErrorKind::kUnsupported, "it lacks the column '{}', whose default is not supported",
         field.name);
  }
  if (field.required && IsNull(field.initial_default)) {
    Fail(ErrorKind::kCorrupt, "it lacks the required column '{}'", field.name);
  }
  return iceberg::SqlValue(field.initial_default, field.type);
}

void FailStoredType(const Field& field, std::string_view stored_type) {
  Fail(ErrorKind::kCorrupt, "it stores the column '{}' as {}, which cannot be read as {}",
       field.name, stored_type, iceberg::FieldTypeName(field.type));
}

}  // namespace freshet::scan::formats
