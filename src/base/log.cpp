#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/secrets.h"

namespace freshet {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger("freshet", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  if (level == LogLevel::kInfo) return spdlog::level::info;
  return level == LogLevel::kWarning ? spdlog::level::warn : spdlog::level::err;
}

}  // namespace

void Log(LogLevel level, const std::string& message) {
  Logger().log(ToSpdlog(level), Redacted(message));
}

void SetLogLevel(LogLevel lowest) { Logger().set_level(ToSpdlog(lowest)); }

}  // namespace freshet
