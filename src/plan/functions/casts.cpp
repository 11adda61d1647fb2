// DuckDB's own casts round where ours truncate, and accept text such as '12.0', '0x10' and
// 'infinity'. So text is first matched against what the dialect accepts.

#include "plan/functions/casts.h"

#include "base/strings.h"
#include "plan/coercion.h"
#include "plan/functions/function.h"
#include "plan/functions/nested_sql.h"
#include "plan/printer.h"

namespace freshet::plan {
namespace {

constexpr std::string_view kIntegerPattern = R"([+-]?\d+)";
constexpr std::string_view kNumberPattern = R"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)";
constexpr std::string_view kDatePattern = R"(\d{4}[-/]\d\d?[-/]\d\d?)";
constexpr std::string_view kTimePattern = R"([ T](?:[01]?\d|2[0-3]):\d\d?(?::\d\d?(?:\.\d+)?)?)";

std::string Native(const std::string& term, Type to) {
  return Format("CAST({} AS {})", term, PrintType(to));
}

std::string Try(const std::string& term, Type to) {
  return Format("TRY_CAST({} AS {})", term, PrintType(to));
}

// The text without surrounding space if it all matches, or else '', which no cast accepts.
std::string Matching(const std::string& text, std::string_view pattern) {
  return Format(R"(regexp_extract({}, '^\s*({})\s*$', 1))", text, pattern);
}

std::string TextToDateTime(const std::string& text) {
  const std::string usual = Format("{}(?:{})?", kDatePattern, kTimePattern);
  const std::string rare = Format(R"(\d{{8}}|\d{{14}}|{}[ T]\d\d?)", kDatePattern);
  return Format(
      "coalesce({}, try_strptime(translate({}, '/T', '- '), "
      "['%Y%m%d', '%Y%m%d%H%M%S', '%Y-%m-%d %H']))",
      Try(Matching(text, usual), kDateTime), Matching(text, rare));
}

std::string FromAnyText(const std::string& text, Type to) {
  if (to.IsTemporal()) return Native(TextToDateTime(text), to);
  if (to.IsInteger()) return Try(Matching(text, kIntegerPattern), to);
  if (to == kBoolean) {
    return Format("coalesce({}, {} <> 0)", Try(Matching(text, "(?i:true|false)"), to),
                  FromAnyText(text, kLargeInt));
  }
  std::string number = Try(Matching(text, kNumberPattern), to);
  return to.IsFloating() ? Format("CASE WHEN isfinite({0}) THEN {0} END", number) : number;
}

// Matching a pattern costs several times as much as the cast, and the usual spellings need none.
std::string FromText(const std::string& text, Type to) {
  if (to == kVarbinary) return Format("encode({})", text);
  if (to == kBoolean) {
    return Format("CASE WHEN {} IN ('0', '1', 'true', 'false') THEN {} ELSE {} END", text,
                  Try(text, to), FromAnyText(text, to));
  }
  const char* shape = to == kDate       ? "date"
                      : to == kDateTime ? "datetime"
                      : to.IsInteger()  ? "integer"
                                        : "number";
  return Format("CASE WHEN freshet_is_plain_{}({}) THEN {} ELSE {} END", shape, text, Try(text, to),
                FromAnyText(text, to));
}

// Agrees with FormatValue, but for the sign of a zero: equal values must give equal text, since
// grouping keeps either for the other.
std::string ToText(const std::string& term, Type from) {
  if (from == kBoolean) return Native(Native(term, kTinyInt), kVarchar);
  if (from == kVarbinary) {
    return Format("CASE WHEN encode({0}) = {1} THEN {0} END", Format("decode({}, 'ignore')", term),
                  term);
  }
  if (from == kDate) return Format("strftime({}, '%Y-%m-%d')", term);
  if (from == kDateTime) {
    return Format("replace(strftime({}, '%Y-%m-%d %H:%M:%S.%f'), '.000000', '')", term);
  }
  if (from == kJson) {
    return Format(
        "CASE WHEN starts_with({0}, '\"') THEN json_extract_string({0}, '$') "
        "WHEN {0} <> 'null' THEN {0} END",
        term);
  }
  std::string text = Native(term, kVarchar);
  if (from.IsFloating()) return Format(R"(regexp_replace({}, '^-(0)\.0$|\.0$', '\1'))", text);
  if (from.scale > 0 && from.scale == from.precision) {
    return Format("replace({}, '.', '0.')", text);
  }
  return text;
}

std::string ToJson(const std::string& term, Type from) {
  if (from == kBoolean) return Native(term, kVarchar);
  if (from.IsNumeric()) return ToText(term, from);
  return Native(Format("to_json({})", ToText(term, from)), kVarchar);
}

std::string FromJson(const std::string& term, Type to) {
  const std::string text = ToText(term, kJson);
  if (!to.IsInteger()) return FromText(text, to);
  // A JSON number may have a fraction, which is dropped.
  return Format("coalesce({}, {})", FromText(text, to),
                CastSql(FromText(term, kDouble), kDouble, to));
}

std::string WithoutExtraDigits(const std::string& term, Type from, Type to) {
  // DuckDB's cast would check the range after rounding to a whole number, and so refuse 999.5.
  if (to.kind == TypeKind::kDecimal && from.scale > to.scale) {
    return Format("round({}, {})", term, to.scale);
  }
  const bool has_fraction = from.IsFloating() || from.scale > 0;
  return to.IsInteger() && has_fraction ? Format("trunc({})", term) : term;
}

std::string PrintCast(const Expr& call) { return CastSql("$1", call.args[0]->type, call.type); }

// A number that does not fit is an error.
std::string CoerceMember(const std::string& term, Type from, Type to) {
  if (from.IsNested() && to.IsNested()) return CastMembers(term, from, to, CoerceMember);
  if (from.IsNumeric() && to.IsNumeric() && to != kDouble)
    return Native(WithoutExtraDigits(term, from, to), to);
  return CastSql(term, from, to);
}

std::string PrintStrictCast(const Expr& call) {
  const Type from = call.args[0]->type;
  if (from.IsNested() || call.type.IsSketch()) return CoerceMember("$1", from, call.type);
  if (from.IsNumeric() && call.type.IsNumeric()) return WithoutExtraDigits("$1", from, call.type);
  return Format(
      "CASE WHEN $1 IS NOT NULL THEN coalesce({}, error('Cannot convert ''' || {} || ''' to {}')) "
      "END",
      PrintCast(call), Native("$1", kVarchar), TypeName(call.type));
}

}  // namespace

std::string CastSql(const std::string& term, Type from, Type to) {
  if (IsWidening(from, to) || from == kNullType) return Native(term, to);
  if (to.IsSketch()) return Format("freshet_{}_check({})", ToLower(TypeName(to)), term);
  if (to.IsNested()) return CastMembers(term, from, to, CastSql);
  if (from.IsNested()) return to == kJson ? NestedToJson(term, from) : NestedToText(term, from);
  if (to == kVarchar) return ToText(term, from);
  if (to == kJson) return ToJson(term, from);
  if (from == kVarchar) return FromText(term, to);
  if (from == kJson) return FromJson(term, to);
  if (from == kDateTime && to == kDate) return Native(term, to);
  // Between dates and numbers, 2026-03-01 is 20260301.
  if (from.IsTemporal()) {
    const char* format = from == kDate ? "%Y%m%d" : "%Y%m%d%H%M%S";
    return CastSql(Try(Format("strftime({}, '{}')", term, format), kBigInt), kBigInt, to);
  }
  if (to.IsTemporal()) return FromText(Native(CastSql(term, from, kBigInt), kVarchar), to);
  if (to == kBoolean) return Format("({} <> 0)", term);
  if (to == kDouble && IsExact(from) && from != kBigInt && from.scale == 0) {
    // DuckDB rounds a negative 128-bit integer twice, so it may differ from the equal BIGINT.
    return Format("coalesce({}, {})", Native(Try(term, kBigInt), to), Native(term, to));
  }
  return Try(WithoutExtraDigits(term, from, to), to);
}

void AddCasts(FunctionTable& table) {
  // The target is the call's type, so only MakeCast and MakeStrictCast can build these.
  const auto by_name = [](Call& call) -> ExprPtr { call.RejectTypes(); };
  table.Scalar("cast", 1, 1, by_name).Print(PrintCast);
  table.Scalar("strict_cast", 1, 1, by_name).Print(PrintStrictCast);
}

}  // namespace freshet::plan
