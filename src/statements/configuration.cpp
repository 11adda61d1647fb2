#include "statements/configuration.h"

#include <algorithm>

#include "base/budget.h"
#include "base/config.h"
#include "base/error.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "statements/service.h"
#include "statements/variables.h"
#include "storage/cache/caches.h"
#include "table/index/key_index.h"

namespace freshet::statements {
namespace {

std::string NeedlessSettingNames() {
  std::vector<std::string> names;
  for (const Setting& variable : AllVariables()) {
    if (!variable.needless.empty()) names.emplace_back(variable.name);
  }
  return Join(names, ",");
}

std::string ShownSettingValue(Service& service, const Setting& setting) {
  if (setting.name == "memory_limit") return std::to_string(service.budget().limit_bytes());
  if (setting.name == "settings_with_no_effect") return NeedlessSettingNames();
  const std::string text = service.config().Text(setting);
  if (!text.empty()) return Redacted(ShownProperty(setting.name, text));
  constexpr std::string_view kDataDir = "DATA-DIR";
  if (!setting.default_note.starts_with(kDataDir)) return "";
  return service.data_dir() + std::string(setting.default_note.substr(kDataDir.size()));
}

const Setting& FindChangeableSetting(const std::string& name) {
  for (const Setting& setting : ServerSettings()) {
    if (setting.scope != Setting::Scope::kReported || setting.name != name) continue;
    Fail(ErrorKind::kInvalid, "'{}' is only reported, and cannot be set: {}", name, setting.help);
  }
  const Setting& setting = FindSetting(name);
  if (setting.scope == Setting::Scope::kStartup) {
    Fail(ErrorKind::kInvalid,
         "'{}' cannot change while the server runs. Set it in the config file or with --{}, and "
         "restart",
         setting.name, setting.Flag());
  }
  return setting;
}

[[noreturn]] void FailToChange(const Setting& setting, const Error& cause) {
  if (setting.is_variable()) throw cause;  // It has the name.
  Fail(cause.kind(), "Cannot set {}: {}", setting.name, cause.what());
}

std::string NewSettingValue(const Setting& setting, const std::string& text,
                            std::vector<std::string>& warnings) {
  try {
    std::string value = CheckedValue(setting, Trim(text));
    if (!setting.has_effect()) warnings.push_back(NoEffectWarning(setting));
    if (setting.name != "mem_limit") return value;
    const LoweredLimit limit = LowerMemoryLimit(value);
    if (!limit.warning.empty()) warnings.push_back(limit.warning);
    return limit.text;
  } catch (const Error& error) {
    FailToChange(setting, error);
  }
}

}  // namespace

bool ShownSetting::is_mutable() const {
  return setting.scope == Setting::Scope::kLive || setting.scope == Setting::Scope::kSession;
}

const char* ShownSetting::type_name() const {
  const Type type = setting.type();
  if (type == kBoolean) return "boolean";
  if (type == kBigInt) return "long";
  return type == kDouble ? "double" : "String";
}

std::vector<ShownSetting> ShowSettings(Service& service) {
  std::vector<const Setting*> settings = OperatorSettings();
  std::ranges::sort(settings, {}, &Setting::name);
  std::vector<ShownSetting> shown;
  shown.reserve(settings.size());
  for (const Setting* setting : settings) {
    shown.push_back({*setting, ShownSettingValue(service, *setting),
                     SourceName(service.config().SourceOf(*setting))});
  }
  return shown;
}

std::vector<std::string> ChangeSettings(
    Service& service, const std::vector<std::pair<std::string, std::string>>& changes,
    const std::string& user) {
  std::vector<std::string> warnings;
  std::vector<std::pair<const Setting*, std::string>> checked;
  for (const auto& [name, text] : changes) {
    const Setting& setting = FindChangeableSetting(name);
    checked.emplace_back(&setting, NewSettingValue(setting, text, warnings));
  }
  // Only the server's own can still be refused, so they go first.
  std::ranges::stable_partition(checked,
                                [](const auto& each) { return !each.first->is_variable(); });
  for (const auto& [setting, value] : checked) {
    try {
      service.config().Change(*setting, value);
    } catch (const Error& error) {
      FailToChange(*setting, error);
    }
    Log(LogLevel::kInfo, Format("{} has set {} to '{}', until the server stops", user,
                                setting->name, ShownSettingValue(service, *setting)));
  }
  for (const std::string& warning : warnings) Log(LogLevel::kWarning, warning);
  return warnings;
}

void FollowLiveSettings(Service& service) {
  service.config().OnChange("mem_limit", [&service](const Config& proposed) {
    const int64_t limit = MemoryLimit(proposed);
    const int64_t cache_bytes = proposed.Integer("datacache_mem_size", limit);
    storage::CheckMemoryCacheSize(cache_bytes, limit);
    service.budget().Resize(limit);
    storage::ResizeMemoryCache(cache_bytes, limit);
  });
  service.config().OnChange("datacache_mem_size", [](const Config& proposed) {
    const int64_t limit = MemoryLimit(proposed);
    storage::ResizeMemoryCache(proposed.Integer("datacache_mem_size", limit), limit);
  });
  for (const char* name : {"key_index_disk_size", "key_index_min_rows"}) {
    service.config().OnChange(name, [](const Config& proposed) {
      table::index::KeyIndex::Current()->Configure(proposed);
    });
  }
}

}  // namespace freshet::statements
