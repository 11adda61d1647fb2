#include "scan/equality_key.h"

#include <algorithm>

#include "base/error.h"
#include "plan/printer.h"
#include "scan/terms.h"

namespace freshet::scan {
namespace {

using iceberg::Field;
using iceberg::FieldKind;

// The field with this id, after the structs around it. Empty if only lists and maps may hold it.
std::vector<const Field*> PathTo(const std::vector<Field>& fields, int64_t id) {
  for (const Field& field : fields) {
    if (field.id == id) return {&field};
    if (field.type.kind != FieldKind::kStruct) continue;
    if (std::vector<const Field*> path = PathTo(field.type.children, id); !path.empty()) {
      path.insert(path.begin(), &field);
      return path;
    }
  }
  return {};
}

// In the newest schema that has the field, where its type is widest.
std::vector<const Field*> NewestPathTo(const iceberg::TableMetadata& table, int64_t id) {
  std::vector<const Field*> path = PathTo(table.CurrentSchema().fields, id);
  for (auto older = table.schemas.rbegin(); path.empty() && older != table.schemas.rend();
       ++older) {
    path = PathTo(older->fields, id);
  }
  if (path.empty()) Fail(ErrorKind::kCorrupt, "no column of the table has its key's id {}", id);
  const FieldKind kind = path.back()->type.kind;
  if (kind == FieldKind::kTimestampNs || kind == FieldKind::kTimestampTzNs) {
    Fail(ErrorKind::kUnsupported, "its key {} is a timestamp in nanoseconds", path.back()->name);
  }
  return path;
}

// Adds what `fields` lacks of the path, and returns the term for its end.
std::string Graft(std::vector<Field>& fields, std::span<const Field* const> path,
                  const std::string& parent) {
  auto field = std::ranges::find(fields, path.front()->id, &Field::id);
  if (field == fields.end()) {
    field = fields.insert(field, *path.front());
    if (path.size() > 1) field->type.children.clear();
  }
  std::string term = parent.empty()
                         ? FieldName(field->id)
                         : Format("({}).{}", parent, plan::MemberName(field - fields.begin()));
  return path.size() == 1 ? term : Graft(field->type.children, path.subspan(1), term);
}

void Require(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.required = true;
    field.initial_default = {};
    Require(field.type.children);
  }
}

}  // namespace

EqualityKey FindEqualityKey(const iceberg::TableMetadata& table, std::span<const int64_t> ids) {
  if (ids.empty()) Fail(ErrorKind::kCorrupt, "its manifest does not say which columns it compares");
  EqualityKey key;
  for (const int64_t id : ids) {
    key.terms.push_back(Graft(key.data_fields, NewestPathTo(table, id), ""));
  }
  key.delete_fields = key.data_fields;
  Require(key.delete_fields);
  return key;
}

}  // namespace freshet::scan
