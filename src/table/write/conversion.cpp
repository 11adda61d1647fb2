#include "table/write/conversion.h"

#include <algorithm>
#include <vector>

#include "base/format.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/functions/casts.h"
#include "plan/printer.h"
#include "scan/terms.h"

namespace freshet::table {
namespace {

// A lambda's parameter. An inner one hides an outer one, which its body never needs.
constexpr plan::ColumnId kItem = 0;

bool IsText(Type type) { return type == kVarchar || type == kJson; }

// A nested value or a JSON document, taken apart.
struct Parts {
  struct Items {
    std::string list;
    plan::Column item;

    std::string Each(const std::string& body) const {
      return Format("list_transform({}, lambda {}: {})", list, plan::ColumnName(kItem), body);
    }
  };

  std::string has_shape;
  std::vector<Items> members;  // One for each of the target's. For a struct, a list of one.
};

std::string JsonPointer(const std::string& key) {
  std::string pointer = "/";
  for (const char c : key) pointer += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
  return plan::QuoteString(pointer);
}

Parts PartsOfDocument(const std::string& text, Type to) {
  const std::string document = Format("CASE WHEN json_valid({0}) THEN {0} END", text);
  Parts parts{
      Format("json_type({}) = '{}'", document, to.kind == TypeKind::kArray ? "ARRAY" : "OBJECT")};
  const auto add = [&](const std::string& list, Type type) {
    parts.members.push_back({Format("CAST({} AS VARCHAR[])", list), {.id = kItem, .type = type}});
  };
  if (to.kind == TypeKind::kArray) {
    add(Format("json_extract({}, '$[*]')", document), kJson);
  } else if (to.kind == TypeKind::kMap) {
    add(Format("json_keys({})", document), kVarchar);
    add(Format("json_extract({}, '$.*')", document), kJson);
  } else {
    for (const Member& member : to.Members()) {
      add(Format("[json_extract({}, {})]", document, JsonPointer(member.name)), kJson);
    }
  }
  // JSON is kept in one spelling, which parsing gives.
  for (size_t i = 0; i < parts.members.size(); ++i) {
    if (to.Members()[i].type == kJson) parts.members[i].item.type = kVarchar;
  }
  return parts;
}

Parts PartsOf(const plan::Column& given, Type to) {
  const std::string term = plan::ColumnName(given.id);
  if (IsText(given.type)) return PartsOfDocument(term, to);
  Parts parts{term + " IS NOT NULL"};
  for (const Member& member : given.type.Members()) {
    const size_t i = parts.members.size();
    const std::string list = to.kind == TypeKind::kArray ? term
                             : to.kind == TypeKind::kMap
                                 ? Format("map_{}({})", i == 0 ? "keys" : "values", term)
                                 : Format("[struct_extract_at({}, {})]", term, i + 1);
    parts.members.push_back({list, {.id = kItem, .type = member.type}});
  }
  return parts;
}

std::string Assemble(const Parts& parts, Type to, const std::string& zone) {
  std::vector<std::string> lists(parts.members.size());
  for (size_t i = 0; i < lists.size(); ++i) {
    lists[i] = parts.members[i].Each(Converted(parts.members[i].item, to.Members()[i].type, zone));
  }
  if (to.kind == TypeKind::kArray) return lists[0];
  if (to.kind == TypeKind::kMap) {
    return Format("CASE WHEN list_unique({0}) = len({0}) THEN map({0}, {1}) END", lists[0],
                  lists[1]);
  }
  for (size_t i = 0; i < lists.size(); ++i) {
    lists[i] = Format("{} := {}[1]", plan::MemberName(i), lists[i]);
  }
  return Format("struct_pack({})", Join(lists, ", "));
}

// ISO 8601 with Z or an offset. A date is taken as it is written.
std::string FromZonedText(const std::string& text, Type to, const std::string& zone) {
  constexpr std::string_view kPattern =
      R"(\d{4}-\d\d-\d\d[ T](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:Z|[+-][01]\d(?::?[0-5]\d)?))";
  const std::string instant = Format("timezone('UTC', TRY_CAST({} AS TIMESTAMPTZ))", text);
  return Format("CASE WHEN regexp_full_match({}, '{}') THEN {} END", text, kPattern,
                to == kDate
                    ? Format("TRY_CAST(left({}, 10) AS DATE)", text)
                    : scan::InZone({.type = {iceberg::FieldKind::kTimestampTz}}, instant, zone));
}

}  // namespace

bool CanConvert(Type from, Type to) {
  if (IsText(from)) return !to.IsSketch();
  if (!from.IsNested() || from.kind != to.kind) return plan::CanCast(from, to);
  return std::ranges::equal(from.Members(), to.Members(), CanConvert, &Member::type, &Member::type);
}

std::string Converted(const plan::Column& given, Type to, const std::string& zone) {
  if (given.type == to) return plan::ColumnName(given.id);
  if (to.IsNested() && given.type != kNullType) {
    const Parts parts = PartsOf(given, to);
    return Format("CAST(CASE WHEN {} THEN {} END AS {})", parts.has_shape,
                  Assemble(parts, to, zone), plan::PrintType(to));
  }
  plan::ExprPtr value = plan::MakeColumn(given);
  if (given.type == kJson && to == kVarbinary) value = plan::MakeCast(value, kVarchar);
  std::string cast = plan::PrintExpr(plan::MakeCast(value, to));
  if (!IsText(given.type) || !to.IsTemporal()) return cast;
  return Format("coalesce({}, {})", cast,
                FromZonedText(plan::PrintExpr(plan::MakeCast(value, kVarchar)), to, zone));
}

std::string IsLost(const plan::Column& given, Type to, const std::string& converted) {
  if (given.type == kNullType || plan::IsWidening(given.type, to)) return "";
  const bool is_document = given.type == kJson || (given.type == kVarchar && to.IsNested());
  std::string lost = Format("({} IS NULL AND {} {})", converted, plan::ColumnName(given.id),
                            is_document ? "<> 'null'" : "IS NOT NULL");
  if (!to.IsNested()) return lost;
  const Parts parts = PartsOf(given, to);
  for (size_t i = 0; i < parts.members.size(); ++i) {
    const plan::Column& item = parts.members[i].item;
    const Type type = to.Members()[i].type;
    const std::string each = IsLost(item, type, Converted(item, type, "UTC"));
    if (!each.empty()) lost += Format(" OR list_bool_or({})", parts.members[i].Each(each));
  }
  return Format("({})", lost);
}

std::string Excerpt(const std::string& term, Type type) {
  constexpr int kLongest = 80;
  const std::string text =
      type.IsBytes() ? Format("hex({})", term) : plan::CastSql(term, type, kVarchar);
  return Format("concat('''', left({0}, {1}), CASE WHEN length({0}) > {1} THEN '...' END, '''')",
                text, kLongest);
}

}  // namespace freshet::table
