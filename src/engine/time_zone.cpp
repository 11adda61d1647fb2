#include "engine/time_zone.h"

#include <unicode/ucal.h>

#include <array>

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"

namespace freshet::engine {
namespace {

// DuckDB uses ICU too, so both agree on every zone.
int64_t OffsetAt(int64_t utc_micros, const std::string& zone) {
  if (const std::optional<int64_t> offset = FixedOffset(zone)) return *offset;
  const std::u16string id(zone.begin(), zone.end());
  UErrorCode status = U_ZERO_ERROR;
  UCalendar* calendar = ucal_open(id.c_str(), -1, "", UCAL_GREGORIAN, &status);
  ucal_setMillis(calendar, static_cast<double>(FloorDivide(utc_micros, 1000)), &status);
  const int64_t millis =
      ucal_get(calendar, UCAL_ZONE_OFFSET, &status) + ucal_get(calendar, UCAL_DST_OFFSET, &status);
  ucal_close(calendar);
  Ensure(U_SUCCESS(status), "ICU knows the time zone");
  return millis * 1000;
}

}  // namespace

std::optional<int64_t> FixedOffset(const std::string& zone) {
  if (zone == "UTC") return 0;
  const size_t colon = zone.find(':');
  if ((colon != 2 && colon != 3) || zone.size() != colon + 3) return std::nullopt;
  if (zone[0] != '+' && zone[0] != '-') return std::nullopt;
  const int64_t hours = ParseInteger(zone.substr(1, colon - 1)).value_or(-1);
  const int64_t minutes = ParseInteger(zone.substr(colon + 1)).value_or(-1);
  if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59) return std::nullopt;
  return (zone[0] == '-' ? -60 : 60) * (hours * 60 + minutes) * kMicrosPerSecond;
}

bool IsTimeZone(const std::string& name) {
  if (FixedOffset(name)) return true;
  // ICU also takes abbreviations, but reads "CST" as Chicago where StarRocks means China.
  if (!name.contains('/') && name != "GMT") return false;
  const std::u16string id(name.begin(), name.end());
  std::array<char16_t, 128> canonical{};
  UBool is_known = 0;
  UErrorCode status = U_ZERO_ERROR;
  ucal_getCanonicalTimeZoneID(id.data(), static_cast<int32_t>(id.size()), canonical.data(),
                              canonical.size(), &is_known, &status);
  return U_SUCCESS(status) && is_known != 0;
}

int64_t ToLocalTime(int64_t utc_micros, const std::string& zone) {
  return utc_micros + OffsetAt(utc_micros, zone);
}

int64_t ToUtc(int64_t local_micros, const std::string& zone) {
  return local_micros - OffsetAt(local_micros - OffsetAt(local_micros, zone), zone);
}

}  // namespace freshet::engine
