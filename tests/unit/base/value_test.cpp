#include "base/value.h"

#include <gtest/gtest.h>

#include <limits>

namespace freshet {
namespace {

void ExpectText(const Value& value, Type type, const std::string& text) {
  EXPECT_EQ(FormatValue(value, type), text);
  EXPECT_TRUE(ParseValue(text, type) == value) << text << " as " << TypeName(type);
}

void ExpectRefused(const char* text, Type type) {
  EXPECT_FALSE(ParseValue(text, type).has_value()) << text << " as " << TypeName(type);
}

TEST(Value, IntegersReachTheEndsOfTheirTypes) {
  ExpectText(int64_t{-128}, kTinyInt, "-128");
  ExpectText(int64_t{32'767}, kSmallInt, "32767");
  ExpectText(int64_t{INT32_MIN}, kInt, "-2147483648");
  ExpectText(INT64_MAX, kBigInt, "9223372036854775807");
  ExpectText(Int128{1} << 127, kLargeInt, "-170141183460469231731687303715884105728");
  ExpectRefused("128", kTinyInt);
  ExpectRefused("-32769", kSmallInt);
  ExpectRefused("2147483648", kInt);
  ExpectRefused("9223372036854775808", kBigInt);
  ExpectRefused("170141183460469231731687303715884105728", kLargeInt);
  for (const char* text : {"", "-", ".", "1.5", "1x", "NULL"}) ExpectRefused(text, kInt);
}

TEST(Value, DecimalsKeepTheirScaleAndLoseNoDigit) {
  const Type money = Type::Decimal(5, 2);
  ExpectText(Int128{0}, money, "0.00");
  ExpectText(Int128{-5}, money, "-0.05");
  ExpectText(Int128{99'999}, money, "999.99");
  EXPECT_TRUE(ParseValue("+1.500", money) == Value(Int128{150}));
  ExpectRefused("1000", money);
  ExpectRefused("1.005", money);
}

TEST(Value, FloatingNumbersPrintTheirShortestText) {
  ExpectText(double{0.1F}, kFloat, "0.1");
  ExpectText(0.1 + 0.2, kDouble, "0.30000000000000004");
  ExpectText(3.0, kDouble, "3");
  ExpectText(1e300, kDouble, "1e+300");
  EXPECT_EQ(FormatValue(-std::numeric_limits<double>::quiet_NaN(), kDouble), "nan");
  ExpectRefused("1e300", kFloat);
  ExpectRefused("1.5x", kDouble);
}

TEST(Value, ADateIsADateTimeButNotTheReverse) {
  ExpectText(int64_t{-1}, kDate, "1969-12-31");
  ExpectText(int64_t{1'500'000}, kDateTime, "1970-01-01 00:00:01.500000");
  EXPECT_TRUE(ParseValue("1970-01-02", kDateTime) == Value(int64_t{86'400'000'000}));
  ExpectRefused("1970-01-02 00:00:01", kDate);
}

TEST(Value, BooleansNullsAndLooseSpellings) {
  ExpectText(true, kBoolean, "1");
  ExpectText(false, kBoolean, "0");
  ExpectText(std::string("NULL"), kVarchar, "NULL");
  EXPECT_EQ(FormatValue(Value(), kInt), "NULL");
  EXPECT_TRUE(ParseValue("TRUE", kBoolean) == Value(true));
  EXPECT_TRUE(ParseValue("01", kInt) == Value(int64_t{1}));
  ExpectRefused("2", kBoolean);
}

}  // namespace
}  // namespace freshet
