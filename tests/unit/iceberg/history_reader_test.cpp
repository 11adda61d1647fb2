// Only a long text goes to the quick parser, so the same text without padding says what is right.

#include "iceberg/history_reader.h"

#include <gtest/gtest.h>

#include <variant>

#include "base/error.h"

namespace freshet::iceberg {
namespace {

constexpr std::string_view kWithHistory = R"json({
  "format-version": 3, "location": "/t", "last-updated-ms": 5, "last-column-id": 1,
  "schemas": [{"type": "struct", "schema-id": 0, "fields": []}], "current-schema-id": 0,
  "partition-specs": [{"spec-id": 0, "fields": []}], "default-spec-id": 0,
  "later": [0.1, 1e300, "\u00e9\n", null, 18446744073709551615], "current-snapshot-id": 8,
  "snapshots": [
    {"snapshot-id": 7, "parent-snapshot-id": -1, "timestamp-ms": 4, "manifest-list": "/a\"b"},
    {"snapshot-id": 8, "parent-snapshot-id": 7, "sequence-number": 2, "timestamp-ms": 5,
     "manifest-list": "/c", "summary": {"operation": "append", "\u00e9": "1"}, "schema-id": 0,
     "first-row-id": 10, "added-rows": 20}],
  "snapshot-log": [{"snapshot-id": 7, "timestamp-ms": 3}, {"timestamp-ms": 6, "snapshot-id": 8}]})json";

std::string Padded(std::string_view text) { return std::string(text) + std::string(1 << 16, ' '); }

std::variant<TableMetadata, std::string> TableOrError(std::string_view text) {
  try {
    return ParseMetadata(text, "f");
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(HistoryReader, TakesAUsualHistory) {
  TableMetadata table;
  EXPECT_FALSE(TakeHistory(kWithHistory, table));
  EXPECT_FALSE(
      TakeHistory(Padded(kWithHistory), table).value_or("snapshots").contains("snapshots"));
  EXPECT_EQ(table.snapshots.size(), 2);
  EXPECT_EQ(ParseMetadata(Padded(kWithHistory), "f"), ParseMetadata(kWithHistory, "f"));
}

TEST(HistoryReader, AgreesWhateverAnyMemberIsChangedTo) {
  int members = 0;
  for (size_t colon = 0; (colon = kWithHistory.find("\": ", colon + 1)) != std::string::npos;) {
    ++members;
    std::vector<std::string> texts = {std::string(kWithHistory).insert(colon, "-unknown")};
    const size_t value = colon + 3, end = kWithHistory.find_first_of(",}", value);
    for (const char* other : {"null", "-1", "1.5", "3000000000", "9223372036854775808", "\"\"",
                              "\"x\"", "true", "[]", "{}", "[1]", "1, \"key-id\": 1"}) {
      texts.push_back(std::string(kWithHistory).replace(value, end - value, other));
    }
    for (const std::string& text : texts) {
      EXPECT_TRUE(TableOrError(Padded(text)) == TableOrError(text)) << text;
    }
  }
  EXPECT_GT(members, 30);
}

}  // namespace
}  // namespace freshet::iceberg
