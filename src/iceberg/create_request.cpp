#include <map>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "iceberg/requests.h"
#include "iceberg/schema_json.h"
#include "iceberg/updates.h"

namespace freshet::iceberg {
namespace {

// Gives a schema's fields the ids that Iceberg's libraries would, whatever they came with.
class Numbering {
 public:
  explicit Numbering(Schema& schema) {
    const std::vector<Field> given = schema.fields;
    int last = 0;
    for (Field& field : schema.fields) field.id = ++last;
    NumberNestedFields(schema.fields, last);
    Pair(given, schema.fields);
    for (int& id : schema.identifier_field_ids) id = Of(id);
    schema.id = 0;
  }

  int Of(int given) const {
    if (ids_.count(given) != 1) {
      Fail(ErrorKind::kInvalid, "The id {} does not name one field of the schema", given);
    }
    return ids_.find(given)->second;
  }

 private:
  void Pair(const std::vector<Field>& given, const std::vector<Field>& numbered) {
    for (size_t i = 0; i < given.size(); ++i) {
      ids_.emplace(given[i].id, numbered[i].id);
      Pair(given[i].type.children, numbered[i].type.children);
    }
  }

  std::multimap<int, int> ids_;
};

PartitionSpec ReadSpec(const Json& request, const Numbering& numbering) {
  const Json* given = FindMember(request, "partition-spec");
  PartitionSpec spec = given ? ParseSpec(0, Member(*given, "fields")) : PartitionSpec();
  int id = kFirstPartitionFieldId;
  for (PartitionField& field : spec.fields) {
    field.source_id = numbering.Of(field.source_id);
    field.field_id = id++;
  }
  return spec;
}

void ReadSortOrder(const Json& request, const Numbering& numbering, TableMetadata& table) {
  const Json* order = FindMember(request, "write-order");
  if (order == nullptr) return;
  Json fields = Json::array();
  for (Json field : OptionalArray(*order, "fields")) {
    const int source = numbering.Of(IntMember(field, "source-id"));
    field["source-id"] = source;
    fields.push_back(std::move(field));
  }
  SetDefaultSortOrder(table, AddSortOrder(table, fields));
}

int TakeFormatVersion(Properties& properties) {
  const auto given = properties.extract("format-version");
  if (!given) return 2;
  if (given.mapped() != "2" && given.mapped() != "3") {
    Fail(ErrorKind::kInvalid, "The property 'format-version' must be 2 or 3, not '{}'",
         given.mapped());
  }
  return given.mapped() == "2" ? 2 : 3;
}

}  // namespace

CreateRequest ParseCreateRequest(std::string_view body) {
  return ReadingRequest([&] {
    const Json request = ParseJson(body);
    Schema schema = ParseSchema(Member(request, "schema"));
    const Numbering numbering(schema);
    Properties properties = TextMembers(request, "properties");
    const int format_version = TakeFormatVersion(properties);
    TableMetadata table = NewTable(OptionalString(request, "location"), schema,
                                   ReadSpec(request, numbering), properties, 0, format_version);
    ReadSortOrder(request, numbering, table);
    return CreateRequest{StringMember(request, "name"), OptionalFlag(request, "stage-create"),
                         std::move(table)};
  });
}

}  // namespace freshet::iceberg
