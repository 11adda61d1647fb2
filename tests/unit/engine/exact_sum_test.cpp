#include "engine/exact_sum.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "base/error.h"

namespace freshet::engine {
namespace {

using Limits = std::numeric_limits<double>;

double AnyFinite(std::mt19937_64& random) {
  const auto value = std::bit_cast<double>(random());
  return std::isfinite(value) ? value : 1.5;
}

TEST(ExactSumTest, RoundsAPairAsTheHardwareDoes) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int i = 0; i < 20'000; ++i) {
    const double a = i % 7 == 0 ? Limits::denorm_min() * i : AnyFinite(random);
    const double b = i % 2 == 0 ? AnyFinite(random) : -std::ldexp(a, -(i % 60)) / 3;
    ExactSum sum;
    sum.Add(a, 1);
    sum.Add(b, 1);
    ASSERT_EQ(ExactSum::Deserialize(sum.Serialize()).Round(), a + b) << a << " + " << b;
  }
}

TEST(ExactSumTest, RetractingInAnyOrderLeavesNoTrace) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::vector<double> values = {Limits::infinity(), Limits::quiet_NaN(), Limits::max(),
                                Limits::max()};
  for (int i = 0; i < 500; ++i) values.push_back(AnyFinite(random));
  ExactSum sum, retractions;
  sum.Add(0.1, 1);
  for (const double value : values) sum.Add(value, 3);
  EXPECT_TRUE(std::isnan(sum.Round()));

  std::ranges::shuffle(values, random);
  for (const double value : values) retractions.Add(value, -3);
  sum.Add(ExactSum::Deserialize(retractions.Serialize()));
  EXPECT_EQ(sum.Round(), 0.1);
  sum.Add(0.1, -1);
  EXPECT_EQ(sum.Serialize(), "");
}

TEST(ExactSumTest, TheStoredFormIsFixed) {
  ExactSum one, minus_one;
  one.Add(1.0, 1);  // Bit 1074: word 16, bit 50.
  minus_one.Add(1.0, -1);
  EXPECT_EQ(one.Serialize(), std::string("\x10\0\0\0\0\0\0\x04\0", 9));
  EXPECT_EQ(minus_one.Serialize(), std::string("\x10\0\0\0\0\0\0\xfc\xff", 9));
  EXPECT_THROW(ExactSum::Deserialize("\x10xyz"), Error);
}

}  // namespace
}  // namespace freshet::engine
