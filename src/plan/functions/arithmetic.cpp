// Arithmetic and bitwise operators. DuckDB raises an error when an exact number overflows.

#include <algorithm>

#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/constants.h"
#include "plan/functions/decimal_division.h"
#include "plan/functions/function.h"

namespace freshet::plan {
namespace {

// DuckDB keeps decimals of up to this many digits in 64 bits, and never widens them by itself.
constexpr int kNarrowDecimalDigits = 18;

bool IsDecimal(Type type) { return type.kind == TypeKind::kDecimal; }

Type OperandType(const Call& call) {
  return CommonType(AsNumber(call.TypeOf(0)), AsNumber(call.TypeOf(call.args.size() - 1)));
}

Type Widened(Type type) {
  if (IsDecimal(type)) {
    return Type::Decimal(std::min(type.precision + 1, Type::kMaxPrecision), type.scale);
  }
  if (type == kTinyInt) return kSmallInt;
  if (type == kSmallInt) return kInt;
  return type == kInt ? kBigInt : type;
}

void ConvertEachToDecimal(Call& call) {
  for (size_t i = 0; i < call.args.size(); ++i) {
    call.Convert(i, AsDecimal(AsNumber(call.TypeOf(i))));
  }
}

// Finishes `+`, `-` or `*`, as a literal if both operands are exact literals and the result fits.
ExprPtr FinishOrFold(const Call& call, Type type) {
  const Value& left = call.args[0]->value;
  const Value& right = call.args[1]->value;
  if (!IsExact(type) || IsNull(left) || IsNull(right)) return call.Finish(type);
  const Int128 a = Unscaled(left);
  const Int128 b = Unscaled(right);
  const std::string& name = FunctionName(&call.function);
  Int128 result = 0;
  const bool overflows = name == "+"   ? __builtin_add_overflow(a, b, &result)
                         : name == "-" ? __builtin_sub_overflow(a, b, &result)
                                       : __builtin_mul_overflow(a, b, &result);
  const Value value = overflows ? Value() : FromUnscaled(result, type);
  return IsNull(value) ? call.Finish(type) : MakeLiteral(value, type);
}

ExprPtr BindInWiderType(Call& call) {
  const Type type = Widened(OperandType(call));
  call.ConvertAll(type);
  return FinishOrFold(call, type);
}

ExprPtr BindMultiply(Call& call) {
  if (!IsDecimal(OperandType(call))) return BindInWiderType(call);
  ConvertEachToDecimal(call);
  const Type a = call.TypeOf(0);
  const Type b = call.TypeOf(1);
  const int scale = a.scale + b.scale;
  if (scale > Type::kMaxPrecision) {
    Fail(ErrorKind::kInvalid, "The product of {} and {} needs {} decimal places; the most is {}",
         TypeName(a), TypeName(b), scale, Type::kMaxPrecision);
  }
  const int precision = std::min(a.precision + b.precision, Type::kMaxPrecision);
  return FinishOrFold(call, Type::Decimal(precision, scale));
}

std::string PrintMultiply(const Expr& call) {
  if (call.type.precision <= kNarrowDecimalDigits) return "$1 * $2";
  return Format("CAST($1 AS DECIMAL(38,{})) * $2", call.args[0]->type.scale);
}

// Integers and decimals give NULL for a zero divisor in DuckDB too, but DOUBLEs do not.
std::string UnlessDivisorIsZero(const Expr& call, const std::string& sql) {
  const auto* divisor = std::get_if<double>(&call.args[1]->value);
  if (call.args[1]->type != kDouble || (divisor && *divisor != 0)) return sql;
  return Format("CASE WHEN $2 <> 0 THEN {} END", sql);
}

ExprPtr BindDivide(Call& call) {
  if (!IsDecimal(OperandType(call))) {
    call.ConvertAll(kDouble);
    return call.Finish(kDouble);
  }
  ConvertEachToDecimal(call);
  return call.Finish(QuotientType(call.TypeOf(0)));
}

std::string PrintDivide(const Expr& call) {
  if (!IsDecimal(call.type)) return UnlessDivisorIsZero(call, "$1 / $2");
  return QuotientSql("$1", call.args[0]->type, "$2", call.args[1]->type);
}

ExprPtr BindIntegerDivide(Call& call) {
  const Type type = OperandType(call);
  call.ConvertAll(type);
  return call.Finish(type.IsInteger() ? type : kBigInt);
}

std::string PrintIntegerDivide(const Expr& call) {
  const Type type = call.args[0]->type;
  if (IsDecimal(type)) return UnscaledSql("$1", type) + " // " + UnscaledSql("$2", type);
  return UnlessDivisorIsZero(call, type == kDouble ? "trunc($1 / $2)" : "$1 // $2");
}

ExprPtr BindInOperandType(Call& call) {
  const Type type = OperandType(call);
  call.ConvertAll(type);
  return call.Finish(type);
}

std::string PrintModulo(const Expr& call) {
  // The smallest integer % -1 is 0, but DuckDB reports an overflow.
  const auto* divisor = std::get_if<int64_t>(&call.args[1]->value);
  if (call.type.IsInteger() && (!divisor || *divisor == -1)) {
    return "$1 % CASE WHEN $2 = -1 THEN 1 ELSE $2 END";
  }
  return UnlessDivisorIsZero(call, "$1 % $2");
}

ExprPtr BindNegate(Call& call) {
  const Type operand = OperandType(call);
  const Type type = operand.IsInteger() ? Widened(operand) : operand;
  call.ConvertAll(type);
  return call.Finish(type);
}

ExprPtr BindBitwise(Call& call) {
  const Type operand = OperandType(call);
  const Type type = operand.IsInteger() ? operand : kBigInt;
  call.ConvertAll(type);
  return call.Finish(type);
}

ExprPtr BindShift(Call& call) {
  const Type type = OperandType(call) == kLargeInt ? kLargeInt : kBigInt;
  call.ConvertAll(type);
  return call.Finish(type);
}

}  // namespace

void AddArithmetic(FunctionTable& table) {
  table.Scalar("+ add", 2, 2, BindInWiderType).Sql("$1 + $2");
  table.Scalar("- subtract", 2, 2, BindInWiderType).Sql("$1 - $2");
  table.Scalar("* multiply", 2, 2, BindMultiply).Print(PrintMultiply);
  table.Scalar("/ divide", 2, 2, BindDivide).Print(PrintDivide);
  table.Scalar("div int_divide", 2, 2, BindIntegerDivide).Print(PrintIntegerDivide);
  table.Scalar("% mod", 2, 2, BindInOperandType).Print(PrintModulo);
  table.Scalar("negate negative", 1, 1, BindNegate).Sql("-$1");
  table.Scalar("bitand", 2, 2, BindBitwise).Sql("$1 & $2");
  table.Scalar("bitor", 2, 2, BindBitwise).Sql("$1 | $2");
  table.Scalar("bitxor", 2, 2, BindBitwise).Sql("xor($1, $2)");
  table.Scalar("bitnot", 1, 1, BindBitwise).Sql("~$1");
  table.Scalar("bit_shift_left", 2, 2, BindShift).Sql("$1 << $2");
  table.Scalar("bit_shift_right", 2, 2, BindShift).Sql("$1 >> $2");
}

}  // namespace freshet::plan
