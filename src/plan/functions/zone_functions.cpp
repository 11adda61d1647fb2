#include "plan/functions/zone_functions.h"

#include <chrono>
#include <optional>
#include <stdexcept>

#include "base/calendar.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/functions/date_patterns.h"
#include "plan/functions/templates.h"

namespace freshet::plan {
namespace {

// StarRocks' limit: early enough to be in the year 9999 in every zone.
constexpr int64_t kLastUnixSecond = 253'402'243'199;

// The microseconds by which "+08:00" or "UTC" is ahead of UTC. Nothing for other zones.
std::optional<int64_t> FixedOffset(std::string_view zone) {
  if (EqualsIgnoreCase(zone, "UTC") || zone == "Z") return 0;
  if (zone == "CST") return 8 * kMicrosPerHour;  // China's, as in StarRocks.
  if (!zone.starts_with('+') && !zone.starts_with('-')) return std::nullopt;
  const std::optional<int64_t> offset = ParseDateTime(Format("1970-01-01 {}", zone.substr(1)));
  if (!offset || !zone.contains(':')) return std::nullopt;
  return zone.starts_with('-') ? -*offset : *offset;
}

// Nothing if the zone is unknown.
std::optional<int64_t> OffsetAt(std::string_view zone, int64_t utc_micros) {
  if (const std::optional<int64_t> offset = FixedOffset(zone)) return offset;
  try {
    const std::chrono::sys_seconds instant{std::chrono::seconds(utc_micros / kMicrosPerSecond)};
    return std::chrono::locate_zone(zone)->get_info(instant).offset.count() * kMicrosPerSecond;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

enum class Direction { kFromUtc, kToUtc };

// Converts a TIMESTAMP term between UTC and the zone in argument `index`.
std::string ConvertSql(std::string_view time, Direction direction, const Expr& call, size_t index) {
  const std::string zone = Format("${}", index + 1);
  const auto by_offset = [&](std::string_view micros) {
    return Format("({} {} to_microseconds({}))", time, direction == Direction::kToUtc ? '-' : '+',
                  micros);
  };
  const auto by_name = [&](std::string_view name) {
    return direction == Direction::kToUtc ? Format("timezone('UTC', timezone({}, {}))", name, time)
                                          : Format("timezone({}, timezone('UTC', {}))", name, time);
  };
  if (IsConstant(call.args[index])) {
    const std::optional<int64_t> offset = FixedOffset(StringArgument(call, index));
    return offset ? by_offset(std::to_string(*offset)) : by_name(zone);
  }
  const std::string offset =
      Format("epoch_us(CAST(substring({0}, 2) AS TIME)) * CAST(left({0}, 1) || '1' AS INT)", zone);
  return Format(R"(CASE WHEN regexp_full_match({}, '[+-]\d\d?:\d\d') THEN {} ELSE {} END)", zone,
                by_offset(offset),
                by_name(Format("regexp_replace({}, '^CST\\z', 'Etc/GMT-8')", zone)));
}

ExprPtr BindConvertZone(Call& call) {
  for (const size_t index : {1, 2}) {
    if (IsConstant(call.args[index]) && !OffsetAt(call.ConstantString(index), 0)) {
      return MakeLiteral({}, kDateTime);
    }
  }
  return call.Finish(kDateTime);
}

std::string PrintConvertZone(const Expr& call) {
  return ConvertSql(ConvertSql("$1", Direction::kToUtc, call, 1), Direction::kFromUtc, call, 2);
}

int64_t LocalNow(const Environment& environment) {
  const std::optional<int64_t> offset = OffsetAt(environment.time_zone, environment.now);
  if (!offset) Fail(ErrorKind::kInvalid, "Unknown time zone '{}'.", environment.time_zone);
  return environment.now + *offset;
}

// Keeps as many digits of the fraction as the call's optional argument says.
ExprPtr ClockLiteral(Call& call, int64_t micros) {
  const int64_t digits = call.args.empty() ? 0 : call.ConstantInteger(0);
  if (digits < 0 || digits > 6) {
    Fail(ErrorKind::kInvalid, "{}() takes a precision from 0 to 6, not {}.", call.name, digits);
  }
  int64_t step = kMicrosPerSecond;
  for (int i = 0; i < digits; ++i) step /= 10;
  return MakeLiteral(FloorDivide(micros, step) * step, kDateTime);
}

void AddClock(FunctionTable& table) {
  const BindHook now = [](Call& call) { return ClockLiteral(call, LocalNow(call.environment)); };
  const BindHook utc_now = [](Call& call) { return ClockLiteral(call, call.environment.now); };
  const BindHook today = [](Call& call) {
    return MakeLiteral(FloorDivide(LocalNow(call.environment), kMicrosPerDay), kDate);
  };
  const BindHook unix_now = [](Call& call) {
    return MakeLiteral(FloorDivide(call.environment.now, kMicrosPerSecond), kBigInt);
  };
  table.Scalar("now current_timestamp localtime localtimestamp", 0, 1, now).Volatile();
  table.Scalar("utc_timestamp", 0, 1, utc_now).Volatile();
  table.Scalar("curdate current_date", 0, 0, today).Volatile();
  table.Scalar("unix_timestamp", 0, 0, unix_now).Volatile();
}

std::string PrintUnixTimestamp(const Expr& call) {
  const std::string micros = Format("epoch_us({})", ConvertSql("$1", Direction::kToUtc, call, 1));
  return NullIfAnyNull(1, Format("CASE WHEN {0} // 1000000 BETWEEN 0 AND {1} THEN {0} // 1000000 "
                                 "ELSE 0 END",
                                 micros, kLastUnixSecond));
}

ExprPtr BindUnixTimestampOfText(Call& call) {
  return MakeCall("unix_timestamp", {MakeCall("str_to_date", call.args)}, call.environment);
}

// Binds to the seconds, the format and the zone.
ExprPtr BindFromUnixTime(Call& call) {
  call.Convert(0, kBigInt);
  if (call.args.size() == 1) call.args.push_back(MakeLiteral("%Y-%m-%d %T", kVarchar));
  if (call.args.size() == 2) call.args.push_back(MakeLiteral(call.environment.time_zone, kVarchar));
  call.Convert(1, kVarchar);
  call.Convert(2, kVarchar);
  CheckDatePattern(call.ConstantString(1));
  return call.Finish(kVarchar);
}

std::string PrintFromUnixTime(const Expr& call) {
  const std::string utc = Format(
      "make_timestamp(CASE WHEN $1 BETWEEN 0 AND {} THEN $1 END * 1000000)", kLastUnixSecond);
  return FormatDateSql(ConvertSql(utc, Direction::kFromUtc, call, 2), StringArgument(call, 1));
}

}  // namespace

void AddZoneFunctions(FunctionTable& table) {
  AddClock(table);
  table.Scalar("convert_tz", {kDateTime, kVarchar, kVarchar}, kDateTime, "")
      .Bind(UnlessNull(kDateTime, BindConvertZone))
      .Print(PrintConvertZone);
  table.Scalar("unix_timestamp", {kDateTime}, kBigInt, "").WithTimeZone().Print(PrintUnixTimestamp);
  table.Scalar("unix_timestamp", 2, 2, BindUnixTimestampOfText);
  table.Scalar("from_unixtime", 1, 3, UnlessNull(kVarchar, BindFromUnixTime))
      .Print(PrintFromUnixTime);
}

}  // namespace freshet::plan
