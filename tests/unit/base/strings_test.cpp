#include "base/strings.h"

#include <gtest/gtest.h>

#include <vector>

#include "base/error.h"

namespace freshet {
namespace {

TEST(Strings, CaseMappingLeavesOtherAlphabetsAlone) {
  EXPECT_EQ(ToLower("@AZ[É"), "@az[É");
  EXPECT_EQ(ToUpper("`az{é"), "`AZ{é");
  EXPECT_TRUE(EqualsIgnoreCase("Select", "sELECT"));
  EXPECT_FALSE(EqualsIgnoreCase("select", "selects"));
  EXPECT_FALSE(EqualsIgnoreCase("[", "{"));
}

TEST(Strings, TrimKeepsInnerSpace) {
  EXPECT_EQ(Trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(Trim(" \n"), "");
}

TEST(Strings, JoinSeparatesEmptyPartsToo) {
  EXPECT_EQ(Join(std::vector<std::string>{"", "a", ""}, ", "), ", a, ");
  EXPECT_EQ(Join(std::vector<std::string>{}, ", "), "");
}

TEST(Strings, ParseIntegerTakesTheWholeTextOrNothing) {
  EXPECT_EQ(ParseInteger("007"), 7);
  EXPECT_EQ(ParseInteger("-9223372036854775808"), INT64_MIN);
  for (const char* text : {"", "-", " 1", "1 ", "1.0", "0x10", "9223372036854775808"}) {
    EXPECT_EQ(ParseInteger(text), std::nullopt) << text;
  }
}

TEST(Strings, SizesArePowersOf1024) {
  EXPECT_EQ(ParseBytes("4096"), 4096);
  EXPECT_EQ(ParseBytes("2 KiB"), 2048);
  EXPECT_EQ(ParseBytes("512M"), 536'870'912);
  EXPECT_EQ(ParseBytes("1.5gb"), 1'610'612'736);
  EXPECT_EQ(ParseBytes("1TB"), 1'099'511'627'776);
  for (const char* text : {"", "GB", "-1GB", "1XB", "1GB2", "nan", "inf", "1e30", "9999999TB"}) {
    EXPECT_THROW(ParseBytes(text), Error) << text;
  }
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes(1536), "1.5 KB");
  EXPECT_EQ(FormatBytes(1'073'741'824), "1.0 GB");
  EXPECT_EQ(FormatBytes(2'199'023'255'552), "2.0 TB");
}

TEST(Strings, DidYouMeanSuggestsOnlyNearNames) {
  const std::vector<std::string> names = {"id", "event_date", "event_hour", "Clicks"};
  EXPECT_EQ(DidYouMean("event_huor", names), " Did you mean 'event_hour'?");
  EXPECT_EQ(DidYouMean("eventdate", names), " Did you mean 'event_date'?");
  EXPECT_EQ(DidYouMean("CLICK", names), " Did you mean 'Clicks'?");
  EXPECT_EQ(DidYouMean("revenue", names), "");
  EXPECT_EQ(DidYouMean("x", names), "");
}

}  // namespace
}  // namespace freshet
