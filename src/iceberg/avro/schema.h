#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::iceberg::avro {

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,
};

// An Avro type, and for a member of a record also its name and Iceberg field id.
struct Node {
  Kind kind = Kind::kNull;
  size_t size = 0;  // Fixed only.
  std::string logical_type;
  // A record's members, a union's branches, or the one type of an array's or a map's items.
  std::vector<Node> children;
  std::string name;
  int id = -1;
};

// The id that a member with this name has when the schema gives it none.
struct NamedId {
  std::string_view name;
  int id;
};

// Throws kCorrupt, also for a recursive or absurdly large schema.
Node ParseSchema(std::string_view json, std::span<const NamedId> default_ids);

// A legal Avro name: other bytes are spelt out, as in "a_x20b".
std::string LegalName(std::string_view name);

// Pieces of schema JSON. Each `type` is JSON too, and each `name` must be legal.
std::string RequiredMember(int id, std::string_view name, std::string_view type);
std::string OptionalMember(int id, std::string_view name, std::string_view type);
std::string RecordType(std::string_view name, const std::vector<std::string>& members);
std::string ListType(int element_id, std::string_view type);
std::string IntMapType(int key_id, int value_id, std::string_view value_type);

inline constexpr std::string_view kBooleanType = R"("boolean")";
inline constexpr std::string_view kIntType = R"("int")";
inline constexpr std::string_view kLongType = R"("long")";
inline constexpr std::string_view kBytesType = R"("bytes")";
inline constexpr std::string_view kStringType = R"("string")";

}  // namespace freshet::iceberg::avro
