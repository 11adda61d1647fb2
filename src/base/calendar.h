#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The proleptic Gregorian calendar, on days and microseconds since 1970-01-01.
namespace freshet {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerHour = 3600 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

struct CivilDate {
  int year;
  int month;  // From 1.
  int day;    // From 1.
};

// Rounds towards minus infinity, unlike `/`. REQUIRES: divisor > 0.
constexpr int64_t FloorDivide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

CivilDate ToCivil(int64_t days);
int64_t ToDays(CivilDate date);

std::string FormatDate(int64_t days);

// "2026-05-04 01:02:03", with six more digits only if there is a fraction.
std::string FormatDateTime(int64_t micros);

// Reads "2026-05-04", "2026/5/4", "20260504" or "20260504010203". After a date with separators, a
// space or a T may start a time: "01", "01:02", "01:02:03" or "01:02:03.456". Gives nothing for
// other text and for impossible dates.
std::optional<int64_t> ParseDateTime(std::string_view text);

}  // namespace freshet
