#include "plan/functions/time_units.h"

#include <algorithm>
#include <vector>

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"
#include "base/value.h"

namespace freshet::plan {
namespace {

constexpr int64_t kFirstMicro = -719'528 * kMicrosPerDay;      // 0000-01-01
constexpr int64_t kLastMicro = 2'932'897 * kMicrosPerDay - 1;  // 9999-12-31
constexpr int64_t kLastMonth = 9999 * 12 + 11;
constexpr int64_t kAMonday = -3 * kMicrosPerDay;

constexpr TimeUnit kUnits[] = {
    {.name = "year", .months = 12},
    {.name = "quarter", .months = 3},
    {.name = "month", .months = 1},
    {.name = "week", .micros = 7 * kMicrosPerDay},
    {.name = "day", .micros = kMicrosPerDay},
    {.name = "hour", .micros = kMicrosPerHour},
    {.name = "minute", .micros = 60 * kMicrosPerSecond},
    {.name = "second", .micros = kMicrosPerSecond},
    {.name = "millisecond", .micros = 1000},
    {.name = "microsecond", .micros = 1},
};

// Months count from January of the year 0.
int64_t MonthOf(int64_t micros) {
  const CivilDate date = ToCivil(FloorDivide(micros, kMicrosPerDay));
  return date.year * 12 + date.month - 1;
}

std::string MonthSql(std::string_view time) {
  return Format("(year({0}) * 12 + month({0}) - 1)", time);
}

int64_t StartOfMonth(int64_t month) {
  return ToDays({static_cast<int>(month / 12), static_cast<int>(month % 12) + 1, 1}) *
         kMicrosPerDay;
}

bool StartsOnMonday(int mode) { return (mode & 1) != 0; }
bool HasNoWeekZero(int mode) { return (mode & 2) != 0; }

// A week belongs to the year of one of its days: the fourth or the first, by mode. This is the
// number of days from `time` to that one.
std::string DaysToDecidingDay(std::string_view time, int mode) {
  const bool by_fourth_day = StartsOnMonday(mode) != ((mode & 4) != 0);
  return Format("({} - (dayofweek({}) + {}) % 7)", by_fourth_day ? 3 : 0, time,
                StartsOnMonday(mode) ? 6 : 0);
}

std::string DecidingDay(std::string_view time, int mode) {
  return Format("({}::DATE + {}::INT)", time, DaysToDecidingDay(time, mode));
}

}  // namespace

std::span<const TimeUnit> TimeUnits() { return kUnits; }

const TimeUnit& FindTimeUnit(std::string_view name) {
  std::vector<std::string> names;
  for (const TimeUnit& unit : kUnits) {
    if (EqualsIgnoreCase(unit.name, name)) return unit;
    names.emplace_back(unit.name);
  }
  Fail(ErrorKind::kInvalid, "'{:.60}' is not a unit of time.{}", name, DidYouMean(name, names));
}

std::optional<int64_t> Shift(int64_t micros, int64_t count, const TimeUnit& unit) {
  if (unit.months == 0) {
    const Int128 shifted = micros + Int128{count} * unit.micros;
    if (shifted < kFirstMicro || shifted > kLastMicro) return std::nullopt;
    return static_cast<int64_t>(shifted);
  }
  const Int128 shifted = MonthOf(micros) + Int128{count} * unit.months;
  if (shifted < 0 || shifted > kLastMonth) return std::nullopt;
  const auto month = static_cast<int64_t>(shifted);
  const int64_t into_month = micros - StartOfMonth(MonthOf(micros));
  const int64_t on_last_day = StartOfMonth(month + 1) - kMicrosPerDay + into_month % kMicrosPerDay;
  return std::min(StartOfMonth(month) + into_month, on_last_day);
}

// The count is compared, not the result, which might overflow.
std::string ShiftSql(std::string_view time, std::string_view count, const TimeUnit& unit) {
  if (unit.months == 0) {
    return Format(
        "CASE WHEN {1} BETWEEN ({3} - epoch_us({0})) // {2} AND ({4} - epoch_us({0})) // {2} "
        "THEN make_timestamp(epoch_us({0}) + {1} * {2}::BIGINT) END",
        time, count, unit.micros, kFirstMicro, kLastMicro);
  }
  return Format(
      "CASE WHEN {1} BETWEEN (0 - {3}) // {2} AND ({4} - {3}) // {2} "
      "THEN {0} + to_months(CAST({1} * {2} AS INT)) END",
      time, count, unit.months, MonthSql(time), kLastMonth);
}

int64_t Truncate(int64_t micros, const TimeUnit& unit) {
  if (unit.months > 0) return StartOfMonth(MonthOf(micros) / unit.months * unit.months);
  return kAMonday + FloorDivide(micros - kAMonday, unit.micros) * unit.micros;
}

std::string DifferenceSql(std::string_view end, std::string_view start, const TimeUnit& unit) {
  if (unit.months == 0) {
    return Format("((epoch_us({}) - epoch_us({})) // {})", end, start, unit.micros);
  }
  // On a line where all months are equally long, whole months are a matter of division.
  constexpr int64_t kMonth = 31 * kMicrosPerDay;
  const auto position = [&](std::string_view time) {
    return Format("({1} * {2} + epoch_us({0}) - epoch_us(date_trunc('month', {0})))", time,
                  MonthSql(time), kMonth);
  };
  return Format("(({} - {}) // {})", position(end), position(start), kMonth * unit.months);
}

std::string WeekSql(std::string_view time, int mode) {
  if (HasNoWeekZero(mode)) return Format("((dayofyear({}) + 6) // 7)", DecidingDay(time, mode));
  return Format("((dayofyear({}) + {} + 6) // 7)", time, DaysToDecidingDay(time, mode));
}

std::string WeekYearSql(std::string_view time, int mode) {
  return Format("year({})", DecidingDay(time, mode));
}

}  // namespace freshet::plan
