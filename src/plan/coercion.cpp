#include "plan/coercion.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "plan/calls.h"
#include "plan/constants.h"

namespace freshet::plan {
namespace {

// Text equals an exact number if it does to this many decimal places.
constexpr int kScaleOfText = 9;
constexpr int kDigitsInDouble = 15;
constexpr double kFirstInexactInteger = 0x1p53;

bool IsNumber(Type type) { return type == kBoolean || type.IsNumeric(); }
int IntegerDigits(Type type) { return AsDecimal(type).precision - type.scale; }

Type CommonNumber(Type a, Type b) {
  if (a.IsFloating() || b.IsFloating()) return kDouble;
  if (a.kind != TypeKind::kDecimal && b.kind != TypeKind::kDecimal) return a.kind > b.kind ? a : b;
  const int scale = std::max(a.scale, b.scale);
  const int digits = std::max(IntegerDigits(a), IntegerDigits(b));
  return Type::Decimal(std::min(digits + scale, Type::kMaxPrecision), scale);
}

// Structs match by position, whatever their members are called.
bool SameShape(Type a, Type b) {
  return a.IsNested() && a.kind == b.kind && a.Members().size() == b.Members().size();
}

// A type like `a`, whose members combine those of both. REQUIRES: SameShape(a, b).
template <typename Combine>
Type CombineMembers(Type a, Type b, Combine combine) {
  std::vector<Type> types(a.Members().size());
  for (size_t i = 0; i < types.size(); ++i)
    types[i] = combine(a.Members()[i].type, b.Members()[i].type);
  return a.WithMemberTypes(types);
}

bool CanCastMembers(Type from, Type to) {
  if (!SameShape(from, to)) return false;
  // Keys must stay distinct, in order and other than NULL.
  const Type key = from.Members().front().type;
  if (from.kind == TypeKind::kMap && key != kNullType &&
      !IsWidening(key, to.Members().front().type)) {
    return false;
  }
  return std::ranges::equal(from.Members(), to.Members(), CanCast, &Member::type, &Member::type);
}

Type ComparisonType(Type a, Type b, Comparison comparison) {
  if (a.IsSketch() || b.IsSketch())
    Fail(ErrorKind::kInvalid, "{} values cannot be compared", TypeName(a.IsSketch() ? a : b));
  if (a.kind > b.kind) std::swap(a, b);
  if (b.IsNested() && a != kNullType) {
    if (!SameShape(a, b))
      Fail(ErrorKind::kInvalid, "Cannot compare {} with {}", TypeName(a), TypeName(b));
    if (comparison == Comparison::kOrder)
      Fail(ErrorKind::kInvalid, "{} can be compared only for equality", TypeName(a));
    return CombineMembers(a, b, [&](Type x, Type y) { return ComparisonType(x, y, comparison); });
  }
  if (a == b || a == kNullType || IsNumber(b)) return CommonType(a, b);
  if (b.IsTemporal() && (a.IsInteger() || a.IsTemporal())) return kDateTime;
  if (b == kVarchar || b == kJson) {
    if (a == kBoolean) return kBoolean;
    if (a.IsTemporal()) return kDateTime;
    if (IsExact(a) && comparison == Comparison::kEquality) {
      const int room = Type::kMaxPrecision - IntegerDigits(a);
      return Type::Decimal(Type::kMaxPrecision, std::max(a.scale, std::min(kScaleOfText, room)));
    }
    if (a.IsNumeric()) return kDouble;
  }
  if (a == kVarchar) return b;
  Fail(ErrorKind::kInvalid, "Cannot compare {} with {}", TypeName(a), TypeName(b));
}

// `literal` in the type of what it is compared with, or null if that could change an answer.
ExprPtr Adapt(ExprPtr literal, Type other, Comparison comparison) {
  if (!literal->IsLiteral() || other == kNullType) return nullptr;
  if (IsNull(literal->value)) return MakeLiteral({}, other);

  const bool text_is_exact = other.kind == TypeKind::kDecimal ||
                             (other.IsInteger() && comparison == Comparison::kEquality);
  if (literal->type == kVarchar && text_is_exact) {
    if (ExprPtr number = ParseDecimalLiteral(std::get<std::string>(literal->value))) {
      literal = std::move(number);
    }
  }
  const Type common = ComparisonType(literal->type, other, comparison);
  if (!IsExact(literal->type) || !IsExact(other)) {
    literal = MakeCast(literal, common);
    if (!literal->IsLiteral()) return nullptr;
    // Small integers are the only values that a BIGINT, as a DOUBLE, can equal in just one way.
    const auto* number = std::get_if<double>(&literal->value);
    const bool is_small = number && other.IsInteger() && std::abs(*number) < kFirstInexactInteger;
    if (!is_small && !IsWidening(other, common)) return nullptr;
  }
  const std::optional<Value> value = ConvertExactly(literal->value, literal->type, other);
  return value ? MakeLiteral(*value, other) : nullptr;
}

}  // namespace

bool IsExact(Type type) {
  return type.kind >= TypeKind::kBoolean && type.kind <= TypeKind::kDecimal;
}

Type AsDecimal(Type type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return Type::Decimal(1, 0);
    case TypeKind::kTinyInt:
      return Type::Decimal(3, 0);
    case TypeKind::kSmallInt:
      return Type::Decimal(5, 0);
    case TypeKind::kInt:
      return Type::Decimal(10, 0);
    case TypeKind::kBigInt:
      return Type::Decimal(19, 0);
    case TypeKind::kLargeInt:
      return Type::Decimal(Type::kMaxPrecision, 0);
    default:
      return type;
  }
}

Type AsNumber(Type type) {
  if (type == kNullType || type == kBoolean) return kTinyInt;
  if (IsExact(type)) return type;
  if (type.IsTemporal()) {
    Fail(ErrorKind::kInvalid, "A {} is not a number. Use INTERVAL, datediff() or a CAST",
         TypeName(type));
  }
  return kDouble;
}

bool CanCast(Type from, Type to) {
  if (from == to || from == kNullType) return true;
  if (from.IsSketch() || to.IsSketch()) return from == kVarbinary || to == kVarbinary;
  if (to == kVarchar) return true;
  if (from.IsNested() || to.IsNested()) return to == kJson || CanCastMembers(from, to);
  if (from == kVarchar) return true;
  return from != kVarbinary && to != kVarbinary;
}

bool IsWidening(Type from, Type to) {
  if (from == to) return true;
  if (from == kDate) return to == kDateTime;
  if (from == kFloat) return to == kDouble;
  if (from.IsSketch()) return to == kVarbinary;
  if (!IsExact(from)) return false;
  if (to == kDouble) return AsDecimal(from).precision <= kDigitsInDouble;
  if (to.IsInteger()) return from.kind < to.kind;
  return to.kind == TypeKind::kDecimal && from != kLargeInt && to.scale >= from.scale &&
         IntegerDigits(to) >= IntegerDigits(from);
}

Type CommonType(Type a, Type b) {
  if (a.kind > b.kind) std::swap(a, b);
  if (a == b || a == kNullType) return b;
  if (IsNumber(b)) return CommonNumber(a, b);
  if (a == kDate && b == kDateTime) return kDateTime;
  if (a == kVarchar && b == kVarbinary) return kVarbinary;
  if (SameShape(a, b)) return CombineMembers(a, b, [](Type x, Type y) { return CommonType(x, y); });
  if (a.IsBytes() || b.IsBytes() || b.IsNested()) {
    Fail(ErrorKind::kInvalid, "{} and {} have no common type", TypeName(a), TypeName(b));
  }
  return kVarchar;
}

Type CommonType(std::span<const ExprPtr> exprs) {
  Type common = kNullType;
  for (const ExprPtr& expr : exprs) common = CommonType(common, expr->type);
  return common;
}

ExprPtr Coerce(ExprPtr expr, Type type) {
  if ((expr->type.IsNumeric() && type.IsNumeric()) || type.IsNested())
    return MakeStrictCast(std::move(expr), type);
  return MakeCast(std::move(expr), type);
}

std::pair<ExprPtr, ExprPtr> CoerceToCompare(ExprPtr left, ExprPtr right, Comparison comparison) {
  if (ExprPtr adapted = Adapt(right, left->type, comparison)) return {left, adapted};
  if (ExprPtr adapted = Adapt(left, right->type, comparison)) return {adapted, right};
  const Type type = ComparisonType(left->type, right->type, comparison);
  return {Coerce(std::move(left), type), Coerce(std::move(right), type)};
}

}  // namespace freshet::plan
