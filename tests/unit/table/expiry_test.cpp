#include "table/expiry.h"

#include <gtest/gtest.h>

namespace freshet::table {
namespace {

// Snapshot i is committed at second i.
iceberg::TableMetadata WithSnapshots(int64_t count) {
  iceberg::TableMetadata table;
  for (int64_t i = 0; i < count; ++i)
    table.snapshots.push_back({.id = i, .timestamp_ms = i * 1000});
  return table;
}

TEST(ExpiryTest, ExpiresTheOldButKeepsTheMinimum) {
  EXPECT_EQ(ChooseExpired(WithSnapshots(6), {.max_age_ms = 3500, .min_snapshots = 1}, 5000),
            (std::vector<int64_t>{0, 1}));
  EXPECT_EQ(ChooseExpired(WithSnapshots(6), {.max_age_ms = 0, .min_snapshots = 3}, 9000),
            (std::vector<int64_t>{0, 1, 2}));
}

TEST(ExpiryTest, BoundsTheCountHoweverYoungTheyAre) {
  EXPECT_TRUE(ChooseExpired(WithSnapshots(105), {}, 105'000).empty());
  EXPECT_EQ(ChooseExpired(WithSnapshots(120), {}, 120'000).size(), 20);
}

}  // namespace
}  // namespace freshet::table
