#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace freshet::engine {

// Whether `name` is an IANA zone such as "Europe/Oslo", or an offset such as "+08:00".
bool IsTimeZone(const std::string& name);

// The microseconds that an offset such as "+08:00", or "UTC", is ahead of UTC.
std::optional<int64_t> FixedOffset(const std::string& zone);

// What the zone's clocks show at an instant, and the reverse. REQUIRES: IsTimeZone(zone).
int64_t ToLocalTime(int64_t utc_micros, const std::string& zone);
int64_t ToUtc(int64_t local_micros, const std::string& zone);

}  // namespace freshet::engine
