#include "plan/functions/bitmap_functions.h"

#include <utility>

#include "plan/calls.h"
#include "plan/functions/unions.h"

namespace freshet::plan {
namespace {

// The integer type in which a value becomes a member. A fraction is refused rather than rounded.
Type MemberType(const Call& call, Type type) {
  if (type.IsInteger()) return type;
  if (type == kNullType || type == kBoolean) return kBigInt;
  if (type == kVarchar || (type.kind == TypeKind::kDecimal && type.scale == 0)) return kLargeInt;
  call.RejectTypes();
}

void ConvertMember(Call& call, size_t index) {
  call.args[index] = MakeCast(call.args[index], MemberType(call, call.TypeOf(index)));
}

// Also for bitmap_agg.
ExprPtr BindToBitmap(Call& call) {
  ConvertMember(call, 0);
  return call.Finish(kBitmap);
}

ExprPtr BindArrayToBitmap(Call& call) {
  if (call.TypeOf(0) == kNullType) return MakeLiteral({}, kBitmap);
  if (call.TypeOf(0).kind != TypeKind::kArray) call.RejectTypes();
  call.Convert(0, Type::Array(MemberType(call, call.TypeOf(0).Members().front().type)));
  return call.Finish(kBitmap);
}

// For a function whose first arguments are bitmaps, and whose others are integers.
BindHook OfBitmaps(size_t bitmaps, Type result) {
  return [bitmaps, result](Call& call) {
    for (size_t i = 0; i < bitmaps; ++i) call.Convert(i, kBitmap);
    for (size_t i = bitmaps; i < call.args.size(); ++i) ConvertMember(call, i);
    return call.Finish(result);
  };
}

// For a function of one text or binary value.
BindHook Reading(Type parameter) {
  return [parameter](Call& call) {
    if (call.TypeOf(0).IsSketch()) call.RejectTypes();
    call.Convert(0, parameter);
    return call.Finish(kBitmap);
  };
}

// A union of single numbers makes no bitmap for each row.
ExprPtr BindUnion(Call& call) {
  call.Convert(0, kBitmap);
  if (IsCall(*call.args[0], "to_bitmap")) return AsAggregate("bitmap_agg", call.args[0]->args);
  return call.Finish(kBitmap);
}

ExprPtr BindUnionCount(Call& call) {
  call.Convert(0, kBitmap);
  return AsAggregate("bitmap_union", call.args);
}

// Negative numbers count too, as the members that have the same 64 bits.
ExprPtr BindUnionOfIntegers(Call& call) {
  static const Function kBits{.names = {"as_unsigned"},
                              .sql = "CAST($1 AS HUGEINT) & 18446744073709551615"};
  ConvertMember(call, 0);
  call.Convert(0, kBigInt);
  return AsAggregate("bitmap_agg", {MakeTypedCall(&kBits, call.args, kLargeInt)});
}

std::string PrintAggregation(const AggregateSql& sql) {
  return InvokeUnion(sql, "freshet_bitmap_agg", Format("TRY_CAST({} AS UBIGINT)", sql.args[0]));
}

// The binder rewrites every call that has enough arguments.
ExprPtr BindIntersectCount(Call& call) { call.RejectTypes(); }

std::string PrintScalar(const Expr& call) {
  std::vector<std::string> args;
  args.reserve(call.args.size());
  for (const ExprPtr& arg : call.args) {
    args.push_back(ByAddress(*arg, Format("${}", args.size() + 1)));
  }
  return Format("freshet_{}({})", FunctionName(call.function), freshet::Join(args, ", "));
}

void AddScalars(FunctionTable& table) {
  const auto add = [&](const char* name, size_t arguments, BindHook bind) {
    table.Scalar(name, arguments, arguments, std::move(bind)).Print(PrintScalar);
  };
  table.Scalar("bitmap_empty", {}, kBitmap, "unhex('0000000000000000')");
  table.Scalar("to_bitmap", 1, 1, BindToBitmap).Sql("freshet_to_bitmap(TRY_CAST($1 AS UBIGINT))");
  table.Scalar("array_to_bitmap", 1, 1, BindArrayToBitmap)
      .Sql("freshet_array_to_bitmap(TRY_CAST($1 AS UBIGINT[]))")
      .TakesNested();
  for (const char* name :
       {"bitmap_hash", "bitmap_hash64", "bitmap_from_string", "base64_to_bitmap"}) {
    add(name, 1, Reading(kVarchar));
  }
  add("bitmap_from_binary", 1, Reading(kVarbinary));

  for (const char* name : {"bitmap_or", "bitmap_and", "bitmap_xor", "bitmap_andnot"}) {
    add(name, 2, OfBitmaps(2, kBitmap));
  }
  add("bitmap_remove", 2, OfBitmaps(1, kBitmap));
  for (const char* name : {"sub_bitmap", "bitmap_subset_in_range", "bitmap_subset_limit"}) {
    add(name, 3, OfBitmaps(1, kBitmap));
  }

  add("bitmap_count", 1, OfBitmaps(1, kBigInt));
  add("bitmap_contains", 2, OfBitmaps(1, kBoolean));
  add("bitmap_has_any", 2, OfBitmaps(2, kBoolean));
  add("bitmap_min", 1, OfBitmaps(1, kLargeInt));
  add("bitmap_max", 1, OfBitmaps(1, kLargeInt));
  add("bitmap_to_string", 1, OfBitmaps(1, kVarchar));
  add("bitmap_to_array", 1, OfBitmaps(1, Type::Array(kBigInt)));
  add("bitmap_to_binary", 1, OfBitmaps(1, kVarbinary));
  table.Scalar("bitmap_to_base64", 1, 1, OfBitmaps(1, kVarchar))
      .Sql("to_base64(freshet_bitmap_to_binary($1))");
}

}  // namespace

void AddBitmapFunctions(FunctionTable& table) {
  AddScalars(table);
  const auto add = [&](const char* name, BindHook bind) -> Function& {
    return table.Add(FunctionKind::kAggregate, name, 1, 1, std::move(bind));
  };
  add("bitmap_agg", BindToBitmap).PrintAggregate(PrintAggregation);
  add("bitmap_union", BindUnion).PrintAggregate(PrintUnion("freshet_bitmap_union"));
  add("bitmap_intersect", OfBitmaps(1, kBitmap))
      .PrintAggregate(PrintUnion("freshet_bitmap_intersect"));
  add("bitmap_union_count", BindUnionCount).finish = CountMembers;
  add("bitmap_union_int", BindUnionOfIntegers).finish = CountMembers;
  table.Add(FunctionKind::kAggregate, "intersect_count", 3, kAnyNumber, BindIntersectCount);
}

ExprPtr BitmapMembers(std::vector<ExprPtr> args) {
  static const Function kMembers{.names = {kBitmapMembersName},
                                 .sql = "freshet_bitmap_members($1)"};
  const Environment environment;
  Call call{kMembers, environment, kBitmapMembersName, std::move(args)};
  if (call.args.size() != 1) call.RejectTypes();
  return OfBitmaps(1, Type::Array(kBigInt))(call);
}

ExprPtr SwapBitmap(ExprPtr& array, const Column& piece) {
  const bool is_members = IsCall(*array, kBitmapMembersName);
  if (!is_members && !IsCall(*array, "or_one_null")) return nullptr;
  ExprPtr argument = array->args.front();
  ExprPtr bitmap =
      is_members ? std::exchange(argument, MakeColumn(piece)) : SwapBitmap(argument, piece);
  array = MakeTypedCall(array->function, {std::move(argument)}, array->type);
  return bitmap;
}

}  // namespace freshet::plan
