#include "base/calendar.h"

#include <chrono>

#include "base/format.h"
#include "base/strings.h"

namespace freshet {
namespace {

std::chrono::year_month_day ToChrono(CivilDate date) {
  return std::chrono::year(date.year) / date.month / date.day;
}

// Consumes a date and time from the left.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool Skip(std::string_view one_of) {
    if (rest_.empty() || !one_of.contains(rest_.front())) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int Number(size_t fewest_digits, size_t most_digits) {
    int number = 0;
    size_t digits = 0;
    for (; digits < most_digits && AtDigit(); ++digits) number = number * 10 + TakeDigit();
    failed_ |= digits < fewest_digits;
    return number;
  }

  // Digits after the sixth are dropped.
  int Micros() {
    int micros = 0;
    for (int weight = 100'000; AtDigit(); weight /= 10) micros += weight * TakeDigit();
    return micros;
  }

  bool Succeeded() const { return !failed_ && rest_.empty(); }

 private:
  bool AtDigit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }
  int TakeDigit() {
    const int digit = rest_.front() - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace

CivilDate ToCivil(int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return {static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

int64_t ToDays(CivilDate date) {
  return std::chrono::sys_days(ToChrono(date)).time_since_epoch().count();
}

std::string FormatDate(int64_t days) {
  const CivilDate date = ToCivil(days);
  return Format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

std::string FormatDateTime(int64_t micros) {
  const int64_t days = FloorDivide(micros, kMicrosPerDay);
  const int64_t in_day = micros - days * kMicrosPerDay;
  const int64_t seconds = in_day / kMicrosPerSecond;
  const int64_t fraction = in_day % kMicrosPerSecond;
  return Format("{} {:02}:{:02}:{:02}{}", FormatDate(days), seconds / 3600, seconds / 60 % 60,
                seconds % 60, fraction == 0 ? "" : Format(".{:06}", fraction));
}

std::optional<int64_t> ParseDateTime(std::string_view text) {
  text = Trim(text);
  Cursor cursor(text);
  CivilDate date{.year = cursor.Number(4, 4)};
  int hour = 0, minute = 0, second = 0, micros = 0;
  if (cursor.Skip("-/")) {
    date.month = cursor.Number(1, 2);
    if (!cursor.Skip("-/")) return std::nullopt;
    date.day = cursor.Number(1, 2);
    if (cursor.Skip(" T")) {
      hour = cursor.Number(1, 2);
      if (cursor.Skip(":")) {
        minute = cursor.Number(1, 2);
        if (cursor.Skip(":")) {
          second = cursor.Number(1, 2);
          if (cursor.Skip(".")) micros = cursor.Micros();
        }
      }
    }
  } else {
    date.month = cursor.Number(2, 2);
    date.day = cursor.Number(2, 2);
    if (text.size() > 8) {
      hour = cursor.Number(2, 2);
      minute = cursor.Number(2, 2);
      second = cursor.Number(2, 2);
    }
  }
  if (!cursor.Succeeded() || !ToChrono(date).ok() || hour > 23 || minute > 59 || second > 59) {
    return std::nullopt;
  }
  return ToDays(date) * kMicrosPerDay + (hour * 3600 + minute * 60 + second) * kMicrosPerSecond +
         micros;
}

}  // namespace freshet
