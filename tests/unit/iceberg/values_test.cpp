#include <gtest/gtest.h>

#include <cmath>

#include "base/calendar.h"
#include "iceberg/bounds.h"
#include "iceberg/bytes.h"
#include "iceberg/partition.h"
#include "storage/fails.h"

namespace freshet::iceberg {
namespace {

using namespace std::string_literals;
using enum FieldKind;

const FieldType kMoney{kDecimal, 9, 2};

Value Transformed(const char* transform, const FieldType& type, const Value& value) {
  return Apply(ParseTransform(transform), type, value);
}

// The vectors are those of the Iceberg specification.
TEST(Transform, BucketsByMurmur3) {
  const auto expect = [](const FieldType& type, const Value& value, int32_t hash) {
    EXPECT_EQ(std::get<int64_t>(Transformed("bucket[2147483647]", type, value)), hash & 0x7fffffff);
  };
  const int64_t time = *ParseDateTime("2017-11-16 22:31:08");
  expect({kInt}, 34L, 2017239379);
  expect({kLong}, 34L, 2017239379);
  expect(kMoney, Int128{1420}, -500754589);
  expect({kDate}, 17486L, -653330422);
  expect({kTime}, time % kMicrosPerDay, -662762989);
  expect({kTimestamp}, time, -2047944441);
  expect({kTimestampTz}, time + 1, -1207196810);
  expect({kString}, "iceberg"s, 1210000089);
  expect({kUuid}, "f79c3e09-677c-4bbd-a479-3f349cb785e7"s, 1488055340);
  expect({kBinary}, "\0\1\2\3"s, -188683207);
}

TEST(Transform, RoundsDown) {
  EXPECT_EQ(Transformed("truncate[10]", {kInt}, 1L), Value(0L));
  EXPECT_EQ(Transformed("truncate[10]", {kLong}, -1L), Value(-10L));
  EXPECT_EQ(Transformed("truncate[50]", kMoney, Int128{1065}), Value(Int128{1050}));
  EXPECT_EQ(Transformed("truncate[2]", {kString}, "é日本"s), Value("é日"s));
  EXPECT_EQ(Transformed("truncate[2]", {kBinary}, "é日本"s), Value("é"s));
  const int64_t time = *ParseDateTime("2017-11-16 22:31:08");
  for (const auto& [name, units] :
       {std::pair{"year", 47L}, {"month", 574L}, {"day", 17486L}, {"hour", 419686L}}) {
    EXPECT_EQ(Transformed(name, {kTimestamp}, time), Value(units));
    EXPECT_EQ(Transformed(name, {kTimestamp}, -1L), Value(-1L));
    EXPECT_EQ(Transformed(name, {kTimestamp}, {}), Value());
  }
  EXPECT_EQ(Transformed("month", {kDate}, 17486L), Value(574L));
  EXPECT_EQ(Transformed("void", {kInt}, 1L), Value());
}

TEST(Transform, RefusesWhatItCannotCompute) {
  for (const char* name : {"zorder", "bucket[0]", "bucket", "bucket[", "day[1]", "hour"}) {
    EXPECT_EQ(TransformName(ParseTransform(name)), name);
    EXPECT_TRUE(Fails(ErrorKind::kUnsupported, name, [&] { Transformed(name, {kDate}, 1L); }));
  }
}

TEST(PartitionKey, IsEqualOnlyForEqualTuples) {
  EXPECT_EQ(PartitionKey({std::nan("1"), {}}), PartitionKey({-std::nan("2"), {}}));
  EXPECT_NE(PartitionKey({"a"s, "bc"s}), PartitionKey({"ab"s, "c"s}));
  EXPECT_NE(PartitionKey({""s}), PartitionKey({Value()}));
}

TEST(Bounds, HaveTheSpecifiedBytes) {
  const auto expect = [](const FieldType& type, const Value& value, const char* hex) {
    EXPECT_EQ(ToHex(EncodeBound(type, value)), hex);
    EXPECT_EQ(DecodeBound(type, *FromHex(hex)), value);
  };
  expect({kBoolean}, true, "01");
  expect({kInt}, -2L, "feffffff");
  expect({kTimestamp}, 258L, "0201000000000000");
  expect({kFloat}, 1.0, "0000803f");
  expect({kDouble}, 1.0, "000000000000f03f");
  expect(kMoney, Int128{128}, "0080");
  expect(kMoney, Int128{-128}, "80");
  expect(kMoney, Int128{-129}, "ff7f");
  expect({kUuid}, "f79c3e09-677c-4bbd-a479-3f349cb785e7"s, "f79c3e09677c4bbda4793f349cb785e7");
}

TEST(Bounds, AreReadAfterPromotion) {
  EXPECT_EQ(DecodeBound({kLong}, *FromHex("feffffff")), Value(-2L));
  EXPECT_EQ(DecodeBound({kDouble}, *FromHex("0000803f")), Value(1.0));
  EXPECT_EQ(DecodeBound({kLong}, "abc"), std::nullopt);
  EXPECT_EQ(DecodeBound(kMoney, ""), std::nullopt);
}

TEST(Bounds, StillBoundWhenShortened) {
  const std::string stem(15, 'a');
  const auto shortened = [](FieldKind kind, const std::string& value, int field_id = 1) {
    ColumnStats stats{.field_id = field_id};
    SetBounds(stats, {kind}, value, value);
    return std::pair(*stats.lower_bound, stats.upper_bound.value_or("none"));
  };
  EXPECT_EQ(shortened(kString, stem + "é"), std::pair(stem + "é", stem + "é"));
  EXPECT_EQ(shortened(kString, stem + "éx"), std::pair(stem + "é", stem + "ê"));
  EXPECT_EQ(shortened(kString, stem + "\x7fx").second, stem + "\u0080");
  EXPECT_EQ(shortened(kString, stem + "\ud7ffx").second, stem + "\ue000");
  EXPECT_EQ(shortened(kString, stem + "\uffffx").second, stem + "\U00010000");
  EXPECT_EQ(shortened(kString, stem + "\U0010ffffx").second, stem.substr(1) + "b");
  EXPECT_EQ(shortened(kBinary, stem + "\xffx").second, stem.substr(1) + "b");
  EXPECT_EQ(shortened(kBinary, std::string(17, '\xff')).second, "none");
  EXPECT_EQ(shortened(kString, stem + stem, kDeletePathFieldId).second, stem + stem);
}

}  // namespace
}  // namespace freshet::iceberg
