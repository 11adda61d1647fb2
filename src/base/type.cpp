#include "base/type.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/format.h"
#include "base/strings.h"

namespace freshet {
namespace {

Type Nested(TypeKind kind, std::vector<Member> members) {
  struct Lists {
    std::mutex mutex;
    std::map<std::string, std::vector<Member>> by_key;
  };
  static Lists* const lists = new Lists;  // Never destroyed: threads may outlive main.

  std::string key;
  for (const auto& [name, type] : members) {
    key += Format("{}:{} {} {} {} {};", name.size(), name, static_cast<int>(type.kind),
                  type.precision, type.scale, static_cast<const void*>(type.members));
  }
  const std::scoped_lock lock(lists->mutex);
  std::vector<Member>& list = lists->by_key[key];
  if (list.empty()) list = std::move(members);
  return {.kind = kind, .members = &list};
}

}  // namespace

Type Type::Array(Type element) { return Nested(TypeKind::kArray, {{"element", element}}); }

Type Type::Map(Type key, Type value) {
  return Nested(TypeKind::kMap, {{"key", key}, {"value", value}});
}

Type Type::Struct(std::vector<Member> members) {
  return Nested(TypeKind::kStruct, std::move(members));
}

const std::vector<Member>& Type::Members() const {
  static const std::vector<Member> kNone;
  return members != nullptr ? *members : kNone;
}

bool Type::Contains(TypeKind wanted) const {
  return kind == wanted || std::ranges::any_of(Members(), [&](const Member& member) {
           return member.type.Contains(wanted);
         });
}

Type Type::WithMemberTypes(const std::vector<Type>& types) const {
  std::vector<Member> changed = Members();
  for (size_t i = 0; i < changed.size(); ++i) changed[i].type = types.at(i);
  return Nested(kind, std::move(changed));
}

std::string TypeName(Type type) {
  static constexpr std::array kNames = {
      "NULL",    "BOOLEAN", "TINYINT",    "SMALLINT", "INT",      "BIGINT",  "LARGEINT",
      "DECIMAL", "FLOAT",   "DOUBLE",     "DATE",     "DATETIME", "VARCHAR", "VARBINARY",
      "BITMAP",  "HLL",     "PERCENTILE", "JSON",     "ARRAY",    "MAP",     "STRUCT"};
  const char* name = kNames.at(static_cast<size_t>(type.kind));
  if (type.kind == TypeKind::kDecimal) return Format("DECIMAL({},{})", type.precision, type.scale);
  if (!type.IsNested()) return name;
  const bool named = type.kind == TypeKind::kStruct;
  return Format("{}<{}>", name, Join(type.Members(), named ? ", " : ",", [&](const Member& member) {
                  return (named ? member.name + " " : "") + TypeName(member.type);
                }));
}

}  // namespace freshet
