#include "iceberg/metadata.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "iceberg/bytes.h"
#include "iceberg/schema_json.h"
#include "iceberg/test_table.h"

namespace freshet::iceberg {
namespace {

// The oldest form: one schema, a bare spec, no uuid, and manifests named by the snapshot itself.
constexpr std::string_view kVersion1 = R"json({
  "format-version": 1, "location": "/t", "last-updated-ms": 5, "last-column-id": 9,
  "schema": {"type": "struct", "fields": [
    {"id": 0, "name": "price", "required": true, "type": "decimal(9,2)", "initial-default": "1.50"},
    {"id": 2, "name": "at", "required": false, "type": "timestamptz", "doc": "when",
     "initial-default": "1970-01-01T00:00:01+00:00"},
    {"id": 3, "name": "tags", "required": false, "type": {"type": "map", "key-id": 4,
     "key": "uuid", "value-id": 5, "value-required": false, "value": {"type": "list",
     "element-id": 6, "element": "fixed[3]", "element-required": true}}}]},
  "partition-spec": [{"source-id": 2, "name": "h", "transform": "hour"},
                     {"source-id": 0, "name": "z", "transform": "zorder"}],
  "properties": {"schema.name-mapping.default": "[{\"field-id\":2,\"names\":[\"at\",\"t\"]}]"},
  "current-snapshot-id": 9223372036854775807,
  "snapshots": [{"snapshot-id": 9223372036854775807, "timestamp-ms": 5, "manifests": ["/m"]}]})json";

TableMetadata ParseEdited(std::string_view from, std::string_view to) {
  std::string text(kVersion1);
  return ParseMetadata(text.replace(text.find(from), from.size(), to), "/t/v1.json");
}

TEST(Metadata, ReadsTheOldestForm) {
  const TableMetadata table = ParseMetadata(kVersion1, "/t/v1.json");
  EXPECT_EQ(SqlType(*table.FindField(0)), Type::Decimal(9, 2));
  EXPECT_EQ(table.FindField(0)->initial_default, Value(Int128{150}));
  EXPECT_EQ(table.FindField(2)->initial_default, Value(1'000'000L));
  EXPECT_EQ(FieldTypeName(table.FindField(3)->type), "map<uuid, list<fixed[3]>>");
  EXPECT_TRUE(table.FindField(6)->required);
  EXPECT_EQ(table.DefaultSpec().fields[1].field_id, 1001);
  EXPECT_EQ(table.last_partition_id, 1001);
  EXPECT_EQ(table.refs.at("main").snapshot_id, INT64_MAX);
  EXPECT_EQ(table.CurrentSnapshot()->inline_manifests, std::vector<std::string>{"/m"});
  EXPECT_EQ(NameMapping(table)->at(2), (std::vector<std::string>{"at", "t"}));
  EXPECT_EQ(ParseMetadata(SerializeMetadata(table), "/t/v1.json"), table);
}

TEST(Metadata, ReadsGzip) {
  const std::string packed = *FromHex(
      "1f8b08000000000002ff25cc4b0ac3300c45d1bd686c9174eaad940e84a550811d0b4be9a0a17b6f3ec377b8"
      "bc1d963e1a057e64b8f615f22341ed85e21a307dd54c180e240fdc8c2984b1f91d9e567addda8aca90e7045e"
      "ded208f20e8b4ae5a37bbe7e098c46e8f9896e522efc030a1da2467b000000");
  EXPECT_EQ(ParseMetadata(packed, "f").location, "/zipped");
  EXPECT_TRUE(Fails(ErrorKind::kCorrupt, "gzip",
                    [&] { ParseMetadata(packed.substr(0, packed.size() - 1), "f"); }));
}

TEST(Metadata, RefusesByName) {
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, "/t/v1.json: Iceberg format version 4",
                    [] { ParseEdited(": 1,", ": 4,"); }));
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, "'tensor'", [] { ParseEdited("uuid", "tensor"); }));
}

TEST(Metadata, ReadsTheTypesOfVersion3) {
  for (const char* name : {"variant", "geometry(srid:4326)", "geography(OGC:CRS84, karney)"}) {
    const FieldType type = ParseEdited("uuid", name).FindField(4)->type;
    EXPECT_EQ(FieldTypeName(type), name);
    EXPECT_EQ(SqlType(type), std::nullopt);
  }
  EXPECT_EQ(ParseEdited("uuid", "unknown").FindField(4)->type.kind, FieldKind::kUnknown);
  const Schema schema = ParseSchema(ParseJson(R"({"fields": [
    {"id": 1, "name": "at", "type": "timestamptz_ns",
     "initial-default": "1969-12-31T23:59:59.999999999+00:00"},
    {"id": 2, "name": "s", "initial-default": {}, "type": {"type": "struct", "fields": [
      {"id": 3, "name": "n", "type": "int", "initial-default": 7}]}}]})"));
  EXPECT_EQ(schema.FindField(1)->initial_default, Value(-1L));
  EXPECT_TRUE(schema.FindField(2)->has_unreadable_default);
  EXPECT_EQ(schema.FindField(3)->initial_default, Value(7L));
}

TEST(Metadata, MapsNestedNames) {
  TableMetadata table;
  table.properties["schema.name-mapping.default"] =
      R"([{"field-id": 1, "names": ["s"], "fields": [{"field-id": 2, "names": ["n", "m"]}]}])";
  EXPECT_EQ(NameMapping(table)->at(2), (std::vector<std::string>{"n", "m"}));
}

TEST(Metadata, ASchemaEvolvesOnlyByPromotion) {
  const Schema narrow{
      .fields = {{1, "n", {FieldKind::kInt}}, {2, "d", {FieldKind::kDecimal, 9, 2}}}};
  Schema wide{.fields = {{1, "m", {FieldKind::kLong}}, {2, "d", {FieldKind::kDecimal, 20, 2}}}};
  const TableMetadata table = EvolveSchema(NewTable("/t", narrow, {}, {}, 7), wide);
  wide.id = 1;
  EXPECT_EQ(table.CurrentSchema(), wide);
  EXPECT_EQ(*table.FindSchema(0), narrow);
  EXPECT_EQ(table.last_column_id, 7);
  EXPECT_TRUE(Fails(ErrorKind::kInvalid, "long to int", [&] { EvolveSchema(table, narrow); }));
  wide.fields[1].type.scale = 3;
  EXPECT_TRUE(Fails(ErrorKind::kInvalid, "'d'", [&] { EvolveSchema(table, wide); }));
}

TEST(Metadata, DamageNamesTheFile) {
  for (size_t size = 0; size < kVersion1.size(); size += 7) {
    ASSERT_TRUE(Fails(ErrorKind::kCorrupt, "/t/v1.json",
                      [&] { ParseMetadata(kVersion1.substr(0, size), "/t/v1.json"); }));
  }
  const auto expect = [](std::string_view from, std::string_view to, std::string_view cause) {
    EXPECT_TRUE(Fails(ErrorKind::kCorrupt, cause, [&] { ParseEdited(from, to); }));
  };
  expect(R"("/t")", "7", "'location' is not a string");
  expect("9223372036854775807", "9223372036854775808", "64-bit");
  expect("9223372036854775807", "1", "current snapshot");
  expect(R"("manifests")", R"("other")", "no manifest list");
  expect("5", std::string(100'000, '['), "nested");
}

TEST(Metadata, RoundTripsAndKeepsItsLogBounded) {
  TestTable table;
  table.metadata.last_updated_ms = NowMillis() + 3'600'000;
  const int64_t future = table.metadata.last_updated_ms;
  WriteMetadata(table.metadata);
  std::string previous;
  for (int i = 0; i < 12; ++i) {
    previous = table.metadata.file_location;
    table.Commit({});
    WriteMetadata(table.metadata);
  }
  EXPECT_EQ(ReadMetadata(table.metadata.file_location), table.metadata);
  EXPECT_TRUE(table.metadata.file_location.contains("/metadata/00012-"));
  EXPECT_EQ(table.metadata.metadata_log.size(), 10);
  EXPECT_EQ(table.metadata.metadata_log.back().file, previous);
  EXPECT_EQ(table.metadata.CurrentSnapshot()->timestamp_ms, future);
}

TEST(Metadata, ExpiryLeavesNoGapInTheLog) {
  TestTable table;
  for (int i = 0; i < 3; ++i) table.Commit({});
  const std::vector<Snapshot>& all = table.metadata.snapshots;
  const TableMetadata expired = ExpireSnapshots(table.metadata, std::vector{all[1].id});
  EXPECT_EQ(expired.snapshots, (std::vector{all[0], all[2]}));
  EXPECT_EQ(expired.snapshot_log, std::vector{table.metadata.snapshot_log[2]});
  EXPECT_TRUE(Fails(ErrorKind::kInvalid, "'main'",
                    [&] { ExpireSnapshots(table.metadata, std::vector{all[2].id}); }));
}

TEST(Metadata, ANewTableReservesIdsAndChecksItsSpec) {
  const Schema schema{.fields = {{1, "d", {FieldKind::kDate}}}};
  EXPECT_EQ(NewTable("/t", schema, {}, {}, 7).last_column_id, 7);
  PartitionSpec spec;
  spec.Add(schema.fields[0], {TransformKind::kHour});
  EXPECT_TRUE(
      Fails(ErrorKind::kInvalid, "hour of 'd'", [&] { NewTable("/t", schema, spec, {}, 1); }));
}

}  // namespace
}  // namespace freshet::iceberg
