#include "plan/calls.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "plan/printer.h"

namespace freshet::plan {
namespace {

ExprPtr Of(Type type) { return MakeColumn({1, "v", type}); }

std::string TypeOf(const char* name, Type a, Type b) {
  return TypeName(MakeCall(name, {Of(a), Of(b)})->type);
}

TEST(Calls, TypeArithmetic) {
  EXPECT_EQ(TypeOf("+", kInt, kTinyInt), "BIGINT");
  EXPECT_EQ(TypeOf("*", kBigInt, kBigInt), "BIGINT");
  EXPECT_EQ(TypeOf("-", Type::Decimal(12, 2), kInt), "DECIMAL(13,2)");
  EXPECT_EQ(TypeOf("*", Type::Decimal(30, 2), kBigInt), "DECIMAL(38,2)");
  EXPECT_EQ(TypeOf("/", Type::Decimal(12, 7), kBigInt), "DECIMAL(38,12)");
  EXPECT_EQ(TypeOf("/", kInt, kInt), "DOUBLE");
  EXPECT_THROW(TypeOf("*", Type::Decimal(30, 20), Type::Decimal(30, 20)), Error);
}

TEST(Calls, AverageHasTheTypeOfSumOverCount) {
  for (const Type type : {kInt, kFloat, Type::Decimal(12, 2), Type::Decimal(38, 30)}) {
    const AggregateCall sum = MakeAggregate("sum", {Of(type)}, 2);
    EXPECT_EQ(TypeName(MakeAggregate("avg", {Of(type)}, 3).column.type),
              TypeOf("/", sum.column.type, kBigInt));
  }
}

TEST(Calls, AStrictCastNeverFoldsToNull) {
  const ExprPtr big = MakeLiteral(int64_t{300}, kInt);
  const ExprPtr lenient = MakeCast(big, kTinyInt);
  EXPECT_TRUE(lenient->IsLiteral() && IsNull(lenient->value));
  EXPECT_TRUE(IsCall(*MakeStrictCast(big, kTinyInt), "strict_cast"));
}

TEST(Printer, KeepsPlainComparisonsPlain) {
  EXPECT_EQ(PrintExpr(MakeCall(">=", {Of(kDate), MakeLiteral("2026-01-01", kVarchar)})),
            "(c1 >= CAST('2026-01-01' AS DATE))");
}

TEST(Printer, QuotesAnyText) {
  EXPECT_EQ(QuoteString(R"(it's \ $1 é)"), R"('it''s \ $1 é')");
  EXPECT_EQ(QuoteString(std::string_view("a\0'", 3)), "decode(from_hex('610027'))");
  for (const char* malformed : {"\xff", "\xc3", "\xc0\xa7", "\xed\xa0\x80", "\xe2'"}) {
    EXPECT_THROW(QuoteString(malformed), Error);
  }
}

TEST(Printer, NestedRepeatsDoNotGrowExponentially) {
  ExprPtr expr = Of(kInt);
  for (int i = 0; i < 40; ++i) expr = MakeCall("greatest", {expr, Of(kInt)});
  EXPECT_LT(PrintExpr(expr).size(), 20'000);
}

}  // namespace
}  // namespace freshet::plan
