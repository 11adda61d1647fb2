// Functions of arrays, maps and structs.

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/functions/casts.h"
#include "plan/functions/templates.h"
#include "plan/printer.h"

namespace freshet::plan {
namespace {

// The time that DuckDB takes to bind lambdas grows fast with their depth.
constexpr int kMaxArrayDepth = 8;

int Depth(Type type) {
  int depth = 0;
  for (const Member& member : type.Members()) depth = std::max(depth, 1 + Depth(member.type));
  return depth;
}

// Checks the kind of the first argument, and gives its members. A bare NULL takes that kind.
const std::vector<Member>& Require(Call& call, TypeKind kind) {
  if (call.TypeOf(0) == kNullType) {
    call.Convert(0,
                 kind == TypeKind::kMap ? Type::Map(kNullType, kNullType) : Type::Array(kNullType));
  }
  if (call.TypeOf(0).kind != kind) call.RejectTypes();
  return call.TypeOf(0).Members();
}

void ConvertScalar(Call& call, size_t index, Type type) {
  if (call.TypeOf(index).IsNested()) call.RejectTypes();
  call.Convert(index, type);
}

// Converts the second argument to the type in which `=` would compare it with an `item`.
void ConvertProbe(Call& call, Type item) {
  call.args[1] =
      CoerceToCompare(MakeColumn({.type = item}), call.args[1], Comparison::kEquality).second;
}

// The position of the second argument in `list`, which holds the first's elements or keys.
std::string PositionOfProbe(const std::string& list, const Expr& call) {
  const Type from = Type::Array(call.args[0]->type.Members()[0].type);
  const Type to = Type::Array(call.args[1]->type);
  return Format("CASE WHEN $2 IS NOT NULL THEN list_position({}, $2) END",
                from == to ? list : CastSql(list, from, to));
}

ExprPtr BindArray(Call& call) {
  const Type element = CommonType(call.args);
  if (Depth(element) >= kMaxArrayDepth) {
    Fail(ErrorKind::kUnsupported, "An array literal can be at most {} levels deep", kMaxArrayDepth);
  }
  call.ConvertAll(element);
  return call.Finish(Type::Array(element));
}

ExprPtr BindElement(Call& call) {
  if (call.TypeOf(0).kind == TypeKind::kMap) {
    ConvertProbe(call, call.TypeOf(0).Members()[0].type);
  } else {
    Require(call, TypeKind::kArray);
    if (!call.TypeOf(1).IsInteger() && call.TypeOf(1) != kNullType) call.RejectTypes();
    call.Convert(1, kBigInt);
  }
  return call.Finish(call.TypeOf(0).Members().back().type);
}

std::string PrintElement(const Expr& call) {
  // DuckDB would count a negative index from the end.
  if (call.args[0]->type.kind == TypeKind::kArray)
    return "list_extract($1, CASE WHEN $2 > 0 THEN $2 END)";
  return Format("list_extract(map_values($1), {})", PositionOfProbe("map_keys($1)", call));
}

// Case matters only among members that differ in nothing else.
int64_t FindMember(Type type, const std::string& name) {
  if (type.kind != TypeKind::kStruct) {
    Fail(ErrorKind::kInvalid, "Cannot take the member '{}' of {}, which is not a STRUCT", name,
         TypeName(type));
  }
  std::vector<std::string> names;
  for (const Member& member : type.Members()) names.push_back(member.name);
  if (const auto exact = std::ranges::find(names, name); exact != names.end())
    return exact - names.begin();
  const auto matches = [&](const std::string& other) { return EqualsIgnoreCase(other, name); };
  const auto count = std::ranges::count_if(names, matches);
  if (count == 0)
    Fail(ErrorKind::kInvalid, "Unknown member '{}'.{}", name, DidYouMean(name, names));
  if (count > 1) Fail(ErrorKind::kInvalid, "Member '{}' is ambiguous", name);
  return std::ranges::find_if(names, matches) - names.begin();
}

// Replaces the member's name by its position.
ExprPtr BindMember(Call& call) {
  const int64_t position = FindMember(call.TypeOf(0), call.ConstantString(1));
  call.args[1] = MakeLiteral(position, kInt);
  return call.Finish(call.TypeOf(0).Members()[position].type);
}

std::string PrintMember(const Expr& call) {
  return Format("struct_extract($1, '{}')", MemberName(IntegerArgument(call, 1)));
}

// Adds whether a NULL is sought, since a probe may also become NULL by being converted.
ExprPtr BindContains(Call& call) {
  const Type element = Require(call, TypeKind::kArray)[0].type;
  call.args.push_back(MakeCall("is_null", {call.args[1]}));
  ConvertProbe(call, element);
  return call.Finish(kBoolean);
}

std::string PrintContains(const Expr& call) {
  return NullIfAnyNull(1,
                       Format("(CASE WHEN $3 THEN list_position($1, NULL) ELSE {} END) IS NOT NULL",
                              PositionOfProbe("$1", call)));
}

ExprPtr BindJoin(Call& call) {
  if (Require(call, TypeKind::kArray)[0].type.IsNested()) call.RejectTypes();
  call.Convert(0, Type::Array(kVarchar));
  for (size_t i = 1; i < call.args.size(); ++i) ConvertScalar(call, i, kVarchar);
  return call.Finish(kVarchar);
}

// DuckDB joins only with a constant, so each item gets the separator and the first loses it.
std::string PrintJoin(const Expr& call) {
  return NullIfAnyNull(
      call.args.size(),
      Format("substr(coalesce(list_aggregate(list_transform($1, lambda item: $2 || {}), "
             "'string_agg', ''), ''), length($2) + 1)",
             call.args.size() == 3 ? "coalesce(item, $3)" : "item"));
}

BindHook SizeOf(TypeKind kind) {
  return [kind](Call& call) {
    Require(call, kind);
    return call.Finish(kInt);
  };
}

ExprPtr BindCardinality(Call& call) {
  const TypeKind kind = call.TypeOf(0).kind;
  if (kind == TypeKind::kMap) return MakeCall("map_size", call.args);
  Require(call, TypeKind::kArray);
  return MakeCall("array_length", call.args);
}

BindHook MapPart(size_t position) {
  return [position](Call& call) {
    return call.Finish(Type::Array(Require(call, TypeKind::kMap)[position].type));
  };
}

}  // namespace

void AddNestedFunctions(FunctionTable& table) {
  const auto add = [&](std::string_view name, size_t min_args, size_t max_args,
                       BindHook bind) -> Function& {
    return table.Scalar(name, min_args, max_args, std::move(bind)).TakesNested();
  };
  add("[]", 0, kAnyNumber, BindArray).Sql("list_value($*)");
  add(".", 2, 2, BindMember).Print(PrintMember);
  add("element_at", 2, 2, BindElement).Print(PrintElement);
  add("array_length", 1, 1, SizeOf(TypeKind::kArray)).Sql("len($1)");
  add("map_size", 1, 1, SizeOf(TypeKind::kMap)).Sql("cardinality($1)");
  add("cardinality", 1, 1, BindCardinality);
  add("array_contains", 2, 2, BindContains).Print(PrintContains);
  add("array_join", 2, 3, BindJoin).Print(PrintJoin);
  add("map_keys", 1, 1, MapPart(0)).Sql("map_keys($1)");
  add("map_values", 1, 1, MapPart(1)).Sql("map_values($1)");
}

}  // namespace freshet::plan
