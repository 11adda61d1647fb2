// JSON values are held as valid JSON text, spaced as StarRocks prints it: {"a": [1, 2]}.
// Keys keep their order. DuckDB can sort them only by way of VARIANT, where deep nesting overflows
// its stack.

#include <algorithm>

#include "base/strings.h"
#include "plan/calls.h"
#include "plan/functions/templates.h"

namespace freshet::plan {
namespace {

// Puts a space after each comma and colon outside strings, in what DuckDB has printed. The added
// comma makes the matches cover the whole text, so that none starts inside a string.
std::string Spaced(std::string_view json) {
  return Format(
      R"(left(regexp_replace({}::VARCHAR || ',', '((?:"(?:[^"\\]|\\.)*"|[^",:])*[,:])', '\1 ', 'g'), -2))",
      json);
}

// DuckDB throws for text that is not JSON.
constexpr std::string_view kValidText = "CASE WHEN json_valid($1) THEN $1 END";

std::string_view Document(const Expr& call) {
  return call.args[0]->type == kJson ? "$1" : kValidText;
}

// Removes one step from the front of `rest`, and gives it in DuckDB's notation: ."key" or [2].
std::optional<std::string> TakeStep(std::string_view& rest) {
  if (rest.starts_with('[')) {
    const size_t close = rest.find(']');
    const std::optional<int64_t> index = ParseInteger(rest.substr(1, close - 1));
    if (close == std::string_view::npos || !index || *index < 0) return std::nullopt;
    rest.remove_prefix(close + 1);
    return Format("[{}]", *index);
  }
  if (!rest.starts_with('.')) return std::nullopt;
  rest.remove_prefix(1);
  if (rest.starts_with('[')) return "";
  const bool is_quoted = rest.starts_with('"');
  const size_t end =
      is_quoted ? rest.find('"', 1) : std::min(rest.find_first_of(".["), rest.size());
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view key = is_quoted ? rest.substr(1, end - 1) : rest.substr(0, end);
  if (key.empty() || key == "*" || key.contains('"') || key.contains('\\')) return std::nullopt;
  rest.remove_prefix(is_quoted ? end + 1 : end);
  return Format(".\"{}\"", key);
}

// The leading "$." is optional.
std::string TranslatePath(std::string_view path) {
  const std::string steps =
      path.starts_with('$') ? std::string(path.substr(1)) : Format(".{}", path);
  std::string translated = "$";
  for (std::string_view rest = steps; !rest.empty() && steps != ".";) {
    const std::optional<std::string> step = TakeStep(rest);
    if (!step) {
      Fail(ErrorKind::kUnsupported,
           "Freshet does not support the JSON path '{:.200}'. A path has only keys and indexes, "
           "as in $.a[0].\"b.c\".",
           path);
    }
    translated += *step;
  }
  return translated;
}

// A function of a document, as JSON or text, and a constant path that defaults to the whole.
// `print` gets the two as DuckDB's functions take them.
void AddPathFunction(FunctionTable& table, std::string_view names, size_t min_args, Type result,
                     std::string (*print)(const std::string& arguments)) {
  const BindHook bind = [result](Call& call) {
    if (call.TypeOf(0) != kJson) call.Convert(0, kVarchar);
    call.args = {
        call.args[0],
        MakeLiteral(call.args.size() == 1 ? "$" : TranslatePath(call.ConstantString(1)), kVarchar)};
    return call.Finish(result);
  };
  table.Scalar(names, min_args, 2, UnlessNull(result, bind)).Print([print](const Expr& call) {
    return print(Format("{}, {}", Document(call), TemplateString(StringArgument(call, 1))));
  });
}

std::string PrintJsonAt(const std::string& arguments) {
  return Spaced(Format("json_extract({})", arguments));
}

std::string PrintLength(const std::string& arguments) {
  return NullIfAnyNull(
      1, Let(Format("json_extract({})", arguments),
             "CASE WHEN v IS NULL THEN 0 WHEN json_type(v) = 'OBJECT' THEN len(json_keys(v)) "
             "WHEN json_type(v) = 'ARRAY' THEN json_array_length(v)::BIGINT ELSE 1 END"));
}

std::string PrintKeys(const std::string& arguments) {
  return Spaced(Let(Format("json_extract({})", arguments),
                    "CASE WHEN json_type(v) = 'OBJECT' THEN to_json(list_sort(json_keys(v))) END"));
}

// get_json_int and the like are casts of json_query.
void AddGetter(FunctionTable& table, std::string_view names, Type type) {
  table.Scalar(names, 2, 2,
               [type](Call& call) { return MakeCast(MakeCall("json_query", call.args), type); });
}

// Text becomes a JSON string, even if it looks like JSON.
void ConvertToElement(Call& call, size_t index) {
  if (call.TypeOf(index) != kVarchar) call.Convert(index, kJson);
}

std::string Element(const Expr& call, size_t index) {
  return Format("${}{}", index + 1, call.args[index]->type == kJson ? "::JSON" : "");
}

std::string PrintContainer(const Expr& call) {
  std::vector<std::string> elements;
  elements.reserve(call.args.size());
  for (size_t i = 0; i < call.args.size(); ++i) elements.push_back(Element(call, i));
  return Spaced(Format("json({}({}))", FunctionName(call.function), freshet::Join(elements, ", ")));
}

ExprPtr BindArray(Call& call) {
  for (size_t i = 0; i < call.args.size(); ++i) ConvertToElement(call, i);
  return call.Finish(kJson);
}

// A last key without a value gets null.
ExprPtr BindObject(Call& call) {
  if (call.args.size() % 2 != 0) call.args.push_back(MakeLiteral({}, kJson));
  for (size_t i = 0; i < call.args.size(); i += 2) {
    call.Convert(i, kVarchar);
    ConvertToElement(call, i + 1);
  }
  return call.Finish(kJson);
}

}  // namespace

void AddJsonFunctions(FunctionTable& table) {
  table.Scalar("parse_json", {kVarchar}, kJson, Spaced(Format("json({})", kValidText)));
  table.Scalar("json_string", {kJson}, kVarchar, "$1");
  table.Scalar("json_array", 0, kAnyNumber, BindArray).Print(PrintContainer).TakesNested();
  table.Scalar("json_object", 0, kAnyNumber, BindObject).Print(PrintContainer).TakesNested();

  AddPathFunction(table, "json_query", 2, kJson, PrintJsonAt);
  AddPathFunction(table, "json_length", 1, kInt, PrintLength);
  AddPathFunction(table, "json_keys", 1, kJson, PrintKeys);
  AddPathFunction(table, "json_exists", 2, kBoolean, [](const std::string& arguments) {
    return Format("json_exists({})", arguments);
  });

  AddGetter(table, "get_json_string get_json_object", kVarchar);
  AddGetter(table, "get_json_int", kBigInt);
  AddGetter(table, "get_json_double", kDouble);
  AddGetter(table, "get_json_bool", kBoolean);
}

}  // namespace freshet::plan
