#include "iceberg/schema_json.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"
#include "iceberg/bytes.h"

namespace freshet::iceberg {
namespace {

// What lies between `open` and the last character, if the text starts and ends so.
std::optional<std::string_view> Enclosed(std::string_view text, std::string_view open, char close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return std::nullopt;
  return text.substr(open.size(), text.size() - open.size() - 1);
}

FieldType ParsePrimitive(const std::string& spelling) {
  const std::string name = ToLower(spelling);
  if (const auto arguments = Enclosed(name, "decimal(", ')');
      arguments && arguments->contains(',')) {
    const size_t comma = arguments->find(',');
    const int64_t precision = ParseInteger(Trim(arguments->substr(0, comma))).value_or(-1);
    const int64_t scale = ParseInteger(Trim(arguments->substr(comma + 1))).value_or(-1);
    if (precision > 0 && precision <= Type::kMaxPrecision && scale >= 0 && scale <= precision) {
      return {FieldKind::kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
    }
  } else if (const auto argument = Enclosed(name, "fixed[", ']')) {
    const int64_t length = ParseInteger(Trim(*argument)).value_or(-1);
    if (length >= 0 && std::in_range<int>(length)) {
      return {.kind = FieldKind::kFixed, .length = static_cast<int>(length)};
    }
  } else {
    for (int kind = 0; kind < static_cast<int>(FieldKind::kStruct); ++kind) {
      FieldType type{static_cast<FieldKind>(kind)};
      if (name == FieldTypeName(type)) return type;
    }
  }
  Fail(ErrorKind::kUnsupported, "the column type '{}' is not supported", spelling);
}

std::optional<Value> ParseDefault(const Json& json, const FieldType& type) {
  std::string text = json.is_string() ? json.get<std::string>() : PrintJson(json);
  if (type.kind == FieldKind::kFixed || type.kind == FieldKind::kBinary) return FromHex(text);
  if (type.kind == FieldKind::kTime) return ParseDateTime("1970-01-01 " + text);
  if (type.kind == FieldKind::kUuid) return ToLower(text);
  if (type.kind == FieldKind::kTimestampTz && text.ends_with("+00:00")) text.erase(text.rfind('+'));
  return ParseValue(text, *SqlType(type));
}

Json DefaultJson(const Value& value, const FieldType& type) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* number = std::get_if<double>(&value)) return *number;
  switch (type.kind) {
    case FieldKind::kInt:
    case FieldKind::kLong:
      return std::get<int64_t>(value);
    case FieldKind::kFixed:
    case FieldKind::kBinary:
      return ToHex(std::get<std::string>(value));
    case FieldKind::kTime:
    case FieldKind::kTimestamp:
    case FieldKind::kTimestampTz: {
      std::string text = FormatDateTime(std::get<int64_t>(value));
      const size_t space = text.find(' ');
      if (type.kind == FieldKind::kTime) return text.substr(space + 1);
      text[space] = 'T';
      return type.kind == FieldKind::kTimestampTz ? text + "+00:00" : text;
    }
    default:
      return FormatValue(value, *SqlType(type));
  }
}

FieldType ParseType(const Json& json);

Field ParseField(const Json& json) {
  Field field{.id = IntMember(json, "id"),
              .name = StringMember(json, "name"),
              .type = ParseType(Member(json, "type")),
              .required = OptionalFlag(json, "required"),
              .doc = OptionalString(json, "doc")};
  const Json* initial = FindMember(json, "initial-default");
  if (initial != nullptr && !field.type.IsNested()) {
    std::optional<Value> value = ParseDefault(*initial, field.type);
    if (!value) {
      Fail(ErrorKind::kUnsupported, "the default {} of the column '{}' is not supported",
           PrintJson(*initial), field.name);
    }
    field.initial_default = std::move(*value);
  }
  return field;
}

// A list's element, or a map's key or value.
Field ParseChild(const Json& json, const std::string& name) {
  return {.id = IntMember(json, (name + "-id").c_str()),
          .name = name,
          .type = ParseType(Member(json, name.c_str())),
          .required = name == "key" || OptionalFlag(json, (name + "-required").c_str())};
}

std::vector<Field> ParseFields(const Json& json) {
  std::vector<Field> fields;
  for (const Json& field : AsArray(Member(json, "fields"), "fields")) {
    fields.push_back(ParseField(field));
  }
  return fields;
}

FieldType ParseType(const Json& json) {
  if (json.is_string()) return ParsePrimitive(AsString(json, "type"));
  const std::string& name = StringMember(json, "type");
  FieldType type;
  if (name == "struct") {
    type.kind = FieldKind::kStruct;
    type.children = ParseFields(json);
  } else if (name == "list") {
    type.kind = FieldKind::kList;
    type.children.push_back(ParseChild(json, "element"));
  } else if (name == "map") {
    type.kind = FieldKind::kMap;
    type.children.push_back(ParseChild(json, "key"));
    type.children.push_back(ParseChild(json, "value"));
  } else {
    Fail(ErrorKind::kUnsupported, "the column type '{}' is not supported", name);
  }
  return type;
}

Json TypeJson(const FieldType& type);

Json StructJson(const std::vector<Field>& fields) {
  Json json;
  json["type"] = "struct";
  Json& list = json["fields"] = Json::array();
  for (const Field& field : fields) {
    Json& item = list.emplace_back();
    item["id"] = field.id;
    item["name"] = field.name;
    item["required"] = field.required;
    item["type"] = TypeJson(field.type);
    if (!field.doc.empty()) item["doc"] = field.doc;
    if (!IsNull(field.initial_default)) {
      item["initial-default"] = DefaultJson(field.initial_default, field.type);
    }
  }
  return json;
}

Json TypeJson(const FieldType& type) {
  if (!type.IsNested()) return FieldTypeName(type);
  if (type.kind == FieldKind::kStruct) return StructJson(type.children);
  Json json;
  json["type"] = type.kind == FieldKind::kList ? "list" : "map";
  for (const Field& child : type.children) {
    json[child.name] = TypeJson(child.type);
    json[child.name + "-id"] = child.id;
    if (child.name != "key") json[child.name + "-required"] = child.required;
  }
  return json;
}

}  // namespace

Schema ParseSchema(const Json& json) {
  Schema schema{.id = OptionalInt(json, "schema-id").value_or(0), .fields = ParseFields(json)};
  for (const Json& id : OptionalArray(json, "identifier-field-ids")) {
    schema.identifier_field_ids.push_back(AsInt(id, "identifier-field-ids"));
  }
  return schema;
}

Json SchemaJson(const Schema& schema) {
  Json json = StructJson(schema.fields);
  json["schema-id"] = schema.id;
  if (!schema.identifier_field_ids.empty()) {
    json["identifier-field-ids"] = schema.identifier_field_ids;
  }
  return json;
}

std::string PrintSchema(const Schema& schema) { return PrintJson(SchemaJson(schema)); }

PartitionSpec ParseSpec(int id, const Json& fields) {
  PartitionSpec spec{.id = id};
  for (const Json& field : AsArray(fields, "partition fields")) {
    const int implied_id = kFirstPartitionFieldId + static_cast<int>(spec.fields.size());
    spec.fields.push_back({.source_id = IntMember(field, "source-id"),
                           .field_id = OptionalInt(field, "field-id").value_or(implied_id),
                           .name = StringMember(field, "name"),
                           .transform = ParseTransform(StringMember(field, "transform"))});
  }
  return spec;
}

Json SpecFieldsJson(const PartitionSpec& spec) {
  Json list = Json::array();
  for (const PartitionField& field : spec.fields) {
    Json& item = list.emplace_back();
    item["source-id"] = field.source_id;
    item["field-id"] = field.field_id;
    item["name"] = field.name;
    item["transform"] = TransformName(field.transform);
  }
  return list;
}

std::string PrintSpecFields(const PartitionSpec& spec) { return PrintJson(SpecFieldsJson(spec)); }

}  // namespace freshet::iceberg
