#include "base/calendar.h"

#include <gtest/gtest.h>

#include <ctime>
#include <tuple>

namespace freshet {
namespace {

constexpr int64_t kMayFourth = 1'777'852'800 * kMicrosPerSecond;  // 2026-05-04.

TEST(Calendar, FloorDivideRoundsDown) {
  EXPECT_EQ(FloorDivide(7, 2), 3);
  EXPECT_EQ(FloorDivide(-7, 2), -4);
  EXPECT_EQ(FloorDivide(-8, 2), -4);
}

TEST(Calendar, AgreesWithTheCLibraryFromYear0To9999) {
  for (int64_t days = -719'528; days <= 2'932'896; days += 13) {
    const time_t seconds = days * 86'400;
    tm expected{};
    gmtime_r(&seconds, &expected);
    const CivilDate date = ToCivil(days);
    ASSERT_EQ(std::tuple(date.year, date.month, date.day),
              std::tuple(expected.tm_year + 1900, expected.tm_mon + 1, expected.tm_mday));
    ASSERT_EQ(ToDays(date), days);
  }
}

TEST(Calendar, FormatsAFractionOnlyIfThereIsOne) {
  EXPECT_EQ(FormatDate(-719'162), "0001-01-01");
  EXPECT_EQ(FormatDateTime(kMayFourth), "2026-05-04 00:00:00");
  EXPECT_EQ(FormatDateTime(kMayFourth + 3'723'000'400), "2026-05-04 01:02:03.000400");
  EXPECT_EQ(FormatDateTime(-1), "1969-12-31 23:59:59.999999");
}

TEST(Calendar, ParsesEachSpelling) {
  for (const char* text : {"2026-05-04", "2026/5/4", "20260504", " 2026-05-04 "}) {
    EXPECT_EQ(ParseDateTime(text), kMayFourth) << text;
  }
  EXPECT_EQ(ParseDateTime("2026-05-04 01"), kMayFourth + 3'600'000'000);
  EXPECT_EQ(ParseDateTime("2026-05-04T1:02"), kMayFourth + 3'720'000'000);
  EXPECT_EQ(ParseDateTime("20260504010203"), kMayFourth + 3'723'000'000);
  EXPECT_EQ(ParseDateTime("2026-05-04 01:02:03.45"), kMayFourth + 3'723'450'000);
  EXPECT_EQ(ParseDateTime("2026-05-04 01:02:03.1234569"), kMayFourth + 3'723'123'456);
  EXPECT_EQ(ParseDateTime("2000-02-29"), 951'782'400 * kMicrosPerSecond);
}

TEST(Calendar, RefusesImpossibleDatesAndOtherText) {
  for (const char* text : {"", "2026", "2026-05", "26-05-04", "2026-13-01", "2026-04-31",
                           "1900-02-29", "0000-00-00", "2026-05-04 24:00:00", "2026-05-04 01:60",
                           "2026-05-04 01:02:60", "2026-05-04x", "2026050401"}) {
    EXPECT_EQ(ParseDateTime(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace freshet
