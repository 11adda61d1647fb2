#include "table/load/change_json.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "iceberg/bytes.h"

namespace freshet::table {
namespace {

using iceberg::ColumnStats;
using iceberg::DataFile;
using iceberg::Json;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json HexOrNull(const std::optional<std::string>& bytes) {
  return bytes ? Json(iceberg::ToHex(*bytes)) : Json();
}

std::optional<std::string> OptionalBytes(const Json& object, const char* name) {
  if (iceberg::FindMember(object, name) == nullptr) return std::nullopt;
  std::optional<std::string> bytes = iceberg::FromHex(iceberg::StringMember(object, name));
  if (!bytes) Fail(ErrorKind::kCorrupt, "'{}' is not hexadecimal", name);
  return bytes;
}

// As bytes, since JSON has neither wide integers nor NaN.
template <typename Number>
std::string NumberToHex(Number number) {
  return iceberg::ToHex({reinterpret_cast<const char*>(&number), sizeof number});
}

template <typename Number>
Number NumberFromBytes(std::string bytes) {
  bytes.resize(sizeof(Number));
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

Json ValueToJson(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* number = std::get_if<int64_t>(&value)) return *number;
  if (const auto* wide = std::get_if<Int128>(&value)) return {{"int128", NumberToHex(*wide)}};
  if (const auto* real = std::get_if<double>(&value)) return {{"double", NumberToHex(*real)}};
  if (const auto* text = std::get_if<std::string>(&value)) return {{"bytes", HexOrNull(*text)}};
  return {};
}

Value ValueFromJson(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) return json.get<int64_t>();
  if (const auto wide = OptionalBytes(json, "int128")) return NumberFromBytes<Int128>(*wide);
  if (const auto real = OptionalBytes(json, "double")) return NumberFromBytes<double>(*real);
  return OptionalBytes(json, "bytes").value();
}

Json FileToJson(const DataFile& file) {
  Json json = {{"path", file.path},
               {"spec", file.spec_id},
               {"rows", file.record_count},
               {"size", file.size_bytes},
               {"split_offsets", *file.split_offsets},
               {"sort_order", OrNull(file.sort_order_id)}};
  for (const Value& value : file.partition) json["partition"].push_back(ValueToJson(value));
  for (const ColumnStats& column : file.columns) {
    json["columns"].push_back({{"id", column.field_id},
                               {"values", OrNull(column.value_count)},
                               {"nulls", OrNull(column.null_count)},
                               {"nans", OrNull(column.nan_count)},
                               {"size", OrNull(column.size_bytes)},
                               {"lower", HexOrNull(column.lower_bound)},
                               {"upper", HexOrNull(column.upper_bound)}});
  }
  return json;
}

DataFile FileFromJson(const Json& json) {
  DataFile file{.path = iceberg::StringMember(json, "path"),
                .spec_id = iceberg::IntMember(json, "spec"),
                .record_count = iceberg::LongMember(json, "rows"),
                .size_bytes = iceberg::LongMember(json, "size"),
                .split_offsets = json.at("split_offsets").get<std::vector<int64_t>>(),
                .sort_order_id = iceberg::OptionalInt(json, "sort_order")};
  Row partition;
  for (const Json& value : iceberg::OptionalArray(json, "partition")) {
    partition.push_back(ValueFromJson(value));
  }
  file.partition = std::move(partition);
  for (const Json& column : iceberg::OptionalArray(json, "columns")) {
    file.columns.push_back({.field_id = iceberg::IntMember(column, "id"),
                            .value_count = iceberg::OptionalLong(column, "values"),
                            .null_count = iceberg::OptionalLong(column, "nulls"),
                            .nan_count = iceberg::OptionalLong(column, "nans"),
                            .size_bytes = iceberg::OptionalLong(column, "size"),
                            .lower_bound = OptionalBytes(column, "lower"),
                            .upper_bound = OptionalBytes(column, "upper")});
  }
  return file;
}

Json FilesToJson(const std::vector<DataFile>& files) {
  Json json = Json::array();
  for (const DataFile& file : files) json.push_back(FileToJson(file));
  return json;
}

std::vector<DataFile> FilesFromJson(const Json& json) {
  std::vector<DataFile> files;
  for (const Json& file : iceberg::AsArray(json, "files")) files.push_back(FileFromJson(file));
  return files;
}

}  // namespace

Json ChangeToJson(const Change& change) {
  if (const auto* append = std::get_if<Append>(&change)) {
    return {{"append", FilesToJson(append->files)}};
  }
  const auto* upsert = std::get_if<Upsert>(&change);
  Ensure(upsert != nullptr, "a prepared load holds rows, never positions");
  return {{"upsert", FilesToJson(upsert->files)},
          {"kept_fields", upsert->kept_fields},
          {"merge_condition", OrNull(upsert->merge_condition)},
          {"codec", upsert->codec}};
}

Change ChangeFromJson(const Json& json) {
  try {
    if (json.contains("append")) return Append{FilesFromJson(json.at("append"))};
    return Upsert{.files = FilesFromJson(json.at("upsert")),
                  .kept_fields = json.at("kept_fields").get<std::vector<int>>(),
                  .merge_condition = iceberg::OptionalInt(json, "merge_condition"),
                  .codec = iceberg::StringMember(json, "codec")};
  } catch (const std::exception& error) {
    Fail(ErrorKind::kCorrupt, "The record of a prepared load is damaged: {}", error.what());
  }
}

}  // namespace freshet::table
