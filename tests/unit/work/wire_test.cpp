#include "work/remote/wire.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "scan/text/text_source.h"
#include "storage/fails.h"
#include "work/remote/unit_files.h"

namespace freshet::work {
namespace {

using Texts = std::vector<std::string>;

// Without the five bytes that start each of the two frames.
ReceivedTask Carried(const Assignment& assignment) {
  Lender lender;
  const std::string frames = EncodeAssignment(assignment, lender);
  const size_t first = static_cast<unsigned char>(frames[0]);
  return DecodeTask(frames.substr(5, first), frames.substr(first + 10));
}

Row OddValues() {
  return {
      Value(), true, INT64_MIN, INT64_MAX, -(Int128{1} << 126), 5e-324, std::string("\0\xff\n", 3)};
}

AttemptEnd RichEnd() {
  AttemptEnd end{.node = "n1", .cpu_micros = 7};
  end.outcome.rows = {OddValues(), {-0.0, std::nan("")}};
  end.outcome.files.push_back({.path = "/a",
                               .rows = 3,
                               .null_columns = {"x", "y"},
                               .columns = {{.field_id = 4, .null_count = 0, .lower_bound = ""}}});
  end.outcome.notes[2].Add(9, "a note");
  end.steps.push_back({.name = "outer", .children = {{.name = "inner", .rows = 0}}});
  return end;
}

TEST(Wire, AUnitArrivesAsItWasSent) {
  const Type nested = Type::Struct({{"a", Type::Map(kVarchar, Type::Array(Type::Decimal(9, 2)))}});
  const iceberg::Field field{
      .id = 3, .name = "é", .type = iceberg::StoredType(nested), .other_members = {{"k", "1"}}};
  const TableOutput output{.folder = "/t",
                           .columns = {{field, "c0"}},
                           .partition_by = {{"c1", nested}},
                           .partition = OddValues()};
  const engine::Query query{.tables = {{2, {std::nullopt, ""}}}, .select = "SELECT 1"};

  const Assignment got = Carried({.unit = {query, output}, .may_spill = false}).assignment;
  const auto& table = std::get<TableOutput>(got.unit.output);
  EXPECT_EQ(table.columns.at(0).field, field);
  EXPECT_EQ(table.partition_by.at(0).type, nested);
  EXPECT_TRUE(table.partition == OddValues());
  EXPECT_EQ(got.unit.query.tables.at(0).cells, query.tables[0].cells);
  EXPECT_EQ(got.most_lease_bytes, INT64_MAX);
  EXPECT_FALSE(got.may_spill);
}

TEST(Wire, AnOutcomeArrivesAsItWasSent) {
  Lender lender;
  const AttemptEnd sent = RichEnd(), got = DecodeEnd(EncodeEnd(sent), lender);
  ASSERT_EQ(got.kind, AttemptEnd::Kind::kDone);
  EXPECT_TRUE(got.outcome.rows.at(0) == OddValues());
  EXPECT_TRUE(std::signbit(std::get<double>(got.outcome.rows.at(1).at(0))));
  EXPECT_TRUE(std::isnan(std::get<double>(got.outcome.rows.at(1).at(1))));
  EXPECT_EQ(got.outcome.files.at(0).columns, sent.outcome.files[0].columns);
  EXPECT_EQ(got.outcome.files.at(0).null_columns, sent.outcome.files[0].null_columns);
  EXPECT_EQ(got.outcome.notes.at(2).first.at(0).text, "a note");
  EXPECT_EQ(got.steps.at(0).rows, std::nullopt);
  EXPECT_EQ(got.steps.at(0).children.at(0).rows, 0);
}

TEST(Wire, AnotherVersionIsRefusedByBothSidesNamingBoth) {
  const std::string other = "9.9.9+0\nin a layout to come";
  const std::string& ours = WireVersion();
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported,
                    "server is version 9.9.9+0 of Freshet, but a worker has version " + ours,
                    [&] { DecodeTask("", other); }));
  Lender lender;
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, ours + " of Freshet, but a worker has version 9.9.9+0",
                    [&] { throw DecodeEnd(other, lender).error.value(); }));
}

TEST(Wire, AReportThatIsCutOrPaddedIsNeverTakenForDone) {
  Lender lender;
  const std::string whole = EncodeEnd(RichEnd());
  for (size_t size = 0; size <= whole.size(); ++size) {
    const AttemptEnd end =
        DecodeEnd(size < whole.size() ? whole.substr(0, size) : whole + '\0', lender);
    ASSERT_EQ(end.kind, AttemptEnd::Kind::kFailed) << size;
    EXPECT_EQ(end.error.value().kind(), ErrorKind::kCorrupt) << size;
  }
}

TEST(Wire, DamagedBytesGiveAnErrorOrAConsistentReport) {
  Lender lender;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = EncodeEnd(RichEnd());
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const AttemptEnd end = DecodeEnd(bytes, lender);
    ASSERT_EQ(end.kind == AttemptEnd::Kind::kFailed, end.error.has_value());
  }
}

TEST(UnitFiles, ComeFromTheSqlAndTheSourcesButNotFromAUsersText) {
  const Texts odd = {"/a/it's [*?], 'x'.parquet", "s3://b/[1].parquet"};
  const auto read = [](const Texts& paths) {
    return Format("read_parquet({}, hive_partitioning = false)", engine::FileList(paths));
  };
  Unit unit{.output = ExchangeOutput{"s3a://b/out"}};
  unit.query.setup = {"SELECT 1 FROM " + read({"/deletes", odd[0]})};
  unit.query.select =
      Format("SELECT {} AS \"it's\" FROM {}", engine::Quote(read({"s3://secret/f"})), read(odd));
  scan::text::ReadText(unit.query, {.paths = {"/body.csv"}, .fields = {{"a"}}}, {{}});

  const UnitFiles files = FilesOf(unit);
  EXPECT_EQ(files.parquet, (Texts{odd[0], "/deletes", odd[1]}));
  EXPECT_EQ(files.others, Texts{"/body.csv"});
  EXPECT_EQ(files.folder, "s3://b/out");
}

}  // namespace
}  // namespace freshet::work
