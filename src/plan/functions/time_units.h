#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Calendar arithmetic by unit, both on values and as SQL over TIMESTAMP terms. A DATETIME lies in
// the years 0 to 9999, and a result outside them is NULL.
namespace freshet::plan {

// One of the two lengths is 0.
struct TimeUnit {
  std::string_view name;  // Singular, in lower case.
  int64_t months = 0;
  int64_t micros = 0;
};

std::span<const TimeUnit> TimeUnits();

// In any case. Throws kInvalid.
const TimeUnit& FindTimeUnit(std::string_view name);

// A day that the new month lacks becomes its last.
std::optional<int64_t> Shift(int64_t micros, int64_t count, const TimeUnit& unit);
std::string ShiftSql(std::string_view time, std::string_view count, const TimeUnit& unit);

// The start of the unit that holds the time. Weeks start on Monday.
int64_t Truncate(int64_t micros, const TimeUnit& unit);

// The whole units from `start` to `end`, rounded towards zero.
std::string DifferenceSql(std::string_view end, std::string_view start, const TimeUnit& unit);

// The week's number in one of MySQL's modes 0 to 7, and the year that owns the week.
std::string WeekSql(std::string_view time, int mode);
std::string WeekYearSql(std::string_view time, int mode);

}  // namespace freshet::plan
