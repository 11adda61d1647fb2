#include "view/properties.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/strings.h"

namespace freshet::view {
namespace {

constexpr std::string_view kSessionPrefix = "session.";

constexpr std::array kModeNames = {"AUTO", "INCREMENTAL", "PCT", "FULL"};

// These describe a StarRocks cluster, or query rewrite, which Freshet does not do. None changes
// what a view holds.
constexpr auto kWithoutEffect =
    std::to_array<std::string_view>({"bloom_filter_columns",
                                     "colocate_with",
                                     "compression",
                                     "datacache.enable",
                                     "datacache.partition_duration",
                                     "enable_async_write_back",
                                     "enable_query_rewrite",
                                     "file_bundling",
                                     "force_external_table_query_rewrite",
                                     "foreign_key_constraints",
                                     "mv_rewrite_staleness_second",
                                     "partition_refresh_strategy",
                                     "query_rewrite_consistency",
                                     "replicated_storage",
                                     "replication_num",
                                     "resource_group",
                                     "storage_cooldown_time",
                                     "storage_medium",
                                     "storage_volume",
                                     "unique_constraints",
                                     "warehouse"});

// These would change what a view holds or gives. Each may be set to the value that turns it off.
constexpr auto kUnsupported = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"auto_refresh_partitions_limit", "-1"},
     {"excluded_refresh_tables", ""},
     {"excluded_trigger_tables", ""},
     {"partition_retention_condition", ""},
     {"partition_ttl", ""},
     {"partition_ttl_number", "-1"},
     {"transparent_mv_rewrite_mode", "false"}});

int64_t ReadInteger(const std::string& key, const std::string& text, int64_t least) {
  const std::optional<int64_t> number = ParseInteger(Trim(text));
  if (!number || *number < least) {
    Fail(ErrorKind::kInvalid, "The property '{}' must be a whole number from {}, not '{}'", key,
         least, text);
  }
  return *number;
}

struct Effective {
  std::string_view key;
  void (*apply)(Options& options, const std::string& key, const std::string& text);
};

constexpr auto kEffective = std::to_array<Effective>({
    {"refresh_mode",
     [](Options& options, const std::string& key, const std::string& text) {
       const auto* name = std::ranges::find(kModeNames, ToUpper(Trim(text)));
       if (name == kModeNames.end()) {
         Fail(ErrorKind::kInvalid,
              "The property '{}' must be AUTO, INCREMENTAL, PCT or FULL, not '{}'", key, text);
       }
       options.mode = static_cast<RefreshMode>(name - kModeNames.begin());
     }},
    {"partition_refresh_number",
     [](Options& options, const std::string& key, const std::string& text) {
       options.partitions_per_commit = Trim(text) == "-1" ? 0 : ReadInteger(key, text, 1);
     }},
    {"history.expire.max-snapshot-age-ms",
     [](Options& options, const std::string& key, const std::string& text) {
       options.retention.max_age_ms = ReadInteger(key, text, 0);
     }},
    {"history.expire.min-snapshots-to-keep",
     [](Options& options, const std::string& key, const std::string& text) {
       options.retention.min_snapshots = ReadInteger(key, text, 1);
     }},
});

[[noreturn]] void FailUnknown(const std::string& key) {
  std::vector<std::string> known(kWithoutEffect.begin(), kWithoutEffect.end());
  for (const Effective& property : kEffective) known.emplace_back(property.key);
  for (const auto& [name, off] : kUnsupported) known.emplace_back(name);
  Fail(ErrorKind::kInvalid, "Unknown property '{}'.{}", key, DidYouMean(key, known));
}

void Apply(Options& options, const std::string& key, const std::string& text) {
  const std::string name = ToLower(key);
  const auto* effective = std::ranges::find(kEffective, name, &Effective::key);
  const auto* unsupported =
      std::ranges::find(kUnsupported, name, [](const auto& p) { return p.first; });
  if (name.starts_with(kSessionPrefix)) {
    options.settings.Set(name.substr(kSessionPrefix.size()), text);
  } else if (effective != kEffective.end()) {
    effective->apply(options, name, text);
  } else if (unsupported != kUnsupported.end()) {
    if (!EqualsIgnoreCase(Trim(text), unsupported->second)) {
      Fail(ErrorKind::kUnsupported, "The property '{}' is not supported", name);
    }
  } else if (!std::ranges::contains(kWithoutEffect, name)) {
    FailUnknown(key);
  }
}

}  // namespace

const char* RefreshModeName(RefreshMode mode) { return kModeNames.at(static_cast<size_t>(mode)); }

Options ReadOptions(const Properties& properties, Settings base) {
  Options options{.settings = std::move(base)};
  for (const auto& [key, text] : properties) Apply(options, key, text);
  return options;
}

}  // namespace freshet::view
