#include "iceberg/avro/schema.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/json.h"

namespace freshet::iceberg::avro {
namespace {

// In the order of Kind.
constexpr std::string_view kPrimitiveNames[] = {"null",  "boolean", "int",   "long",
                                                "float", "double",  "bytes", "string"};

// References to named types are expanded, so a short schema can describe a huge or endless tree.
constexpr int kMostNodes = 20'000;
constexpr int kDeepestNesting = 64;
constexpr size_t kLongestName = 4096;

std::string WithoutNamespace(const std::string& name) { return name.substr(name.rfind('.') + 1); }

class SchemaParser {
 public:
  explicit SchemaParser(std::span<const NamedId> default_ids) : default_ids_(default_ids) {}

  Node Parse(const Json& json, int depth) {
    if (++nodes_ > kMostNodes || depth > kDeepestNesting) {
      Fail(ErrorKind::kCorrupt, "its Avro schema is recursive or too large");
    }
    if (json.is_string()) return ParseName(AsString(json, "type"), depth);
    if (!json.is_array()) return ParseObject(json, depth);
    Node node{.kind = Kind::kUnion};
    for (const Json& branch : AsArray(json, "type")) {
      node.children.push_back(Parse(branch, depth + 1));
    }
    return node;
  }

 private:
  Node ParseName(const std::string& name, int depth) {
    const auto* primitive = std::ranges::find(kPrimitiveNames, name);
    if (primitive != std::end(kPrimitiveNames)) {
      return {.kind = static_cast<Kind>(primitive - std::begin(kPrimitiveNames))};
    }
    const auto definition = definitions_.find(WithoutNamespace(name));
    if (definition == definitions_.end()) {
      Fail(ErrorKind::kCorrupt, "its Avro schema has the unknown type '{}'", name);
    }
    return Parse(*definition->second, depth + 1);
  }

  Node ParseObject(const Json& json, int depth) {
    const Json& type = Member(json, "type");
    const std::string name = type.is_string() ? AsString(type, "type") : "";
    if (name == "record" || name == "fixed" || name == "enum") {
      definitions_[WithoutNamespace(OptionalString(json, "name"))] = &json;
    }
    Node node;
    if (name == "record") {
      node.kind = Kind::kRecord;
      for (const Json& member : AsArray(Member(json, "fields"), "fields")) {
        node.children.push_back(ParseMember(member, depth + 1));
      }
    } else if (name == "array" || name == "map") {
      node.kind = name == "array" ? Kind::kArray : Kind::kMap;
      node.children.push_back(Parse(Member(json, name == "array" ? "items" : "values"), depth + 1));
    } else if (name == "fixed") {
      node.kind = Kind::kFixed;
      node.size = IntMember(json, "size");
    } else if (name == "enum") {
      node.kind = Kind::kEnum;
    } else {
      node = Parse(type, depth + 1);
    }
    node.logical_type = OptionalString(json, "logicalType").substr(0, kLongestName);
    return node;
  }

  Node ParseMember(const Json& json, int depth) {
    Node node = Parse(Member(json, "type"), depth);
    node.name = StringMember(json, "name").substr(0, kLongestName);
    const auto named = std::ranges::find(default_ids_, node.name, &NamedId::name);
    node.id = OptionalInt(json, "field-id").value_or(named == default_ids_.end() ? -1 : named->id);
    return node;
  }

  std::span<const NamedId> default_ids_;
  std::map<std::string, const Json*> definitions_;
  int nodes_ = 0;
};

}  // namespace

Node ParseSchema(std::string_view json, std::span<const NamedId> default_ids) {
  return SchemaParser(default_ids).Parse(ParseJson(json), 0);
}

std::string LegalName(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string legal = name.empty() || is_digit(name.front()) ? "_" : "";
  for (const char c : name) {
    if (is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      legal += c;
    } else {
      legal += Format("_x{:X}", static_cast<unsigned char>(c));
    }
  }
  return legal;
}

std::string RequiredMember(int id, std::string_view name, std::string_view type) {
  return Format(R"({{"name":"{}","type":{},"field-id":{}}})", name, type, id);
}

std::string OptionalMember(int id, std::string_view name, std::string_view type) {
  return Format(R"({{"name":"{}","type":["null",{}],"default":null,"field-id":{}}})", name, type,
                id);
}

std::string RecordType(std::string_view name, const std::vector<std::string>& members) {
  return Format(R"({{"type":"record","name":"{}","fields":[{}]}})", name, Join(members, ","));
}

std::string ListType(int element_id, std::string_view type) {
  return Format(R"({{"type":"array","items":{},"element-id":{}}})", type, element_id);
}

std::string IntMapType(int key_id, int value_id, std::string_view value_type) {
  return Format(R"({{"type":"array","logicalType":"map","items":{}}})",
                RecordType(Format("k{}_v{}", key_id, value_id),
                           {RequiredMember(key_id, "key", kIntType),
                            RequiredMember(value_id, "value", value_type)}));
}

}  // namespace freshet::iceberg::avro
