#include "scan/formats/description.h"

#include <nlohmann/json.hpp>

#include "iceberg/bytes.h"
#include "iceberg/schema_json.h"

namespace freshet::scan::formats {
namespace {

using iceberg::Json;

// Paths and values may hold any bytes, and JSON may not, so they are in hexadecimal.
std::string Unhex(const Json& json) { return iceberg::FromHex(json.get<std::string>()).value(); }

Json FileJson(const ForeignFile& file, const Projection& projection) {
  Json json;
  json["path"] = iceberg::ToHex(file.path);
  json["rows"] = file.record_count;
  json["begin"] = file.begin;
  json["end"] = file.end;
  for (const iceberg::Field& field : projection.fields) {
    const auto found = file.stand_ins.find(field.id);
    if (found == file.stand_ins.end()) continue;
    Json& value = json[std::to_string(field.id)];
    if (IsNull(found->second)) continue;
    value = iceberg::ToHex(FormatValue(found->second, iceberg::SqlType(field).value()));
  }
  return json;
}

ForeignFile ParseFile(const Json& json, const Projection& projection) {
  ForeignFile file{.path = Unhex(json.at("path")),
                   .record_count = iceberg::LongMember(json, "rows"),
                   .begin = iceberg::LongMember(json, "begin"),
                   .end = iceberg::LongMember(json, "end")};
  for (const iceberg::Field& field : projection.fields) {
    const auto found = json.find(std::to_string(field.id));
    if (found == json.end()) continue;
    file.stand_ins[field.id] =
        found->is_null() ? Value()
                         : ParseValue(Unhex(*found), iceberg::SqlType(field).value()).value();
  }
  return file;
}

}  // namespace

std::string PrintDescription(const ScanDescription& scan) {
  const Projection& projection = scan.projection;
  Json json;
  json["format"] = scan.format;
  json["schema"] = iceberg::SchemaJson({.fields = projection.fields});
  json["names"] = projection.names;
  json["has_mapping"] = projection.has_mapping;
  json["ambiguous"] = projection.ambiguous;
  json["unreadable_defaults"] = projection.unreadable_defaults;
  for (const ForeignFile& file : scan.files) json["files"].push_back(FileJson(file, projection));
  return iceberg::PrintJson(json);
}

ScanDescription ParseDescription(const std::string& text) {
  const Json json = iceberg::ParseJson(text);
  ScanDescription scan{.format = iceberg::StringMember(json, "format")};
  Projection& projection = scan.projection;
  projection.fields = iceberg::ParseSchema(json.at("schema")).fields;
  json.at("names").get_to(projection.names);
  json.at("has_mapping").get_to(projection.has_mapping);
  json.at("ambiguous").get_to(projection.ambiguous);
  json.at("unreadable_defaults").get_to(projection.unreadable_defaults);
  for (const Json& file : iceberg::OptionalArray(json, "files")) {
    scan.files.push_back(ParseFile(file, projection));
  }
  return scan;
}

}  // namespace freshet::scan::formats
