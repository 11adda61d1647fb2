#include "statements/variables.h"

#include "base/error.h"
#include "base/strings.h"
#include "engine/time_zone.h"

namespace freshet::statements {

void SetChecked(Settings& settings, std::string_view name, std::string_view text) {
  if (EqualsIgnoreCase(name, "time_zone") && !engine::IsTimeZone(std::string(text))) {
    Fail(
        ErrorKind::kInvalid,
        "Unknown time zone '{}'. Give a name such as 'Asia/Shanghai' or an offset such as '+08:00'",
        text);
  }
  settings.Set(name, text);
}

}  // namespace freshet::statements
