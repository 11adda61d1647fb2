#include "scan/declared_types.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/strings.h"

namespace freshet::scan {
namespace {

constexpr const char* kProperty = "freshet.declared-types";  // As in "2:TINYINT,7:JSON".
constexpr std::array kLacking = {kTinyInt, kSmallInt, kLargeInt, kJson, kBitmap, kHll, kPercentile};

}  // namespace

DeclaredTypes::DeclaredTypes(const iceberg::Properties& properties) {
  const auto found = properties.find(kProperty);
  if (found == properties.end()) return;
  for (const auto part : std::views::split(found->second, ',')) {
    const std::string_view entry(part);
    const size_t colon = entry.find(':');
    const std::optional<int64_t> id = ParseInteger(entry.substr(0, colon));
    const auto* type = std::ranges::find(kLacking, entry.substr(colon + 1), TypeName);
    if (!id || type == kLacking.end()) {
      Fail(ErrorKind::kCorrupt, "The table property {} has the entry '{}'", kProperty, entry);
    }
    types_[static_cast<int>(*id)] = *type;
  }
}

std::optional<Type> DeclaredTypes::Of(const iceberg::Field& field) const {
  const std::optional<Type> stored = iceberg::SqlType(field);
  if (!stored || types_.empty()) return stored;
  if (!stored->IsNested()) {
    const auto found = types_.find(field.id);
    return found == types_.end() ? stored : found->second;
  }
  std::vector<Type> members;
  members.reserve(field.type.children.size());
  for (const iceberg::Field& child : field.type.children) members.push_back(Of(child).value());
  return stored->WithMemberTypes(members);
}

void DeclaredTypes::Add(const iceberg::Field& field, Type declared) {
  if (std::ranges::contains(kLacking, declared)) types_[field.id] = declared;
  for (size_t i = 0; i < declared.Members().size(); ++i) {
    Add(field.type.children.at(i), declared.Members()[i].type);
  }
}

void DeclaredTypes::Write(iceberg::Properties& properties) const {
  properties.erase(kProperty);
  if (types_.empty()) return;
  properties[kProperty] = Join(types_, ",", [](const auto& entry) {
    return Format("{}:{}", entry.first, TypeName(entry.second));
  });
}

}  // namespace freshet::scan
