#include "view/source_poller.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "storage/waiting.h"
#include "view/dependencies.h"

namespace freshet::view {
namespace {

using namespace std::chrono_literals;
using Duration = std::chrono::steady_clock::duration;

constexpr Duration kShortestPause = 1s, kLongestQuietPause = 10s, kLongestPause = 60s;

// A table is left alone for so many times as long as polling all of its catalog's takes,
constexpr int kPausePerCost = 10;
// and for this share of the time since it last changed.
constexpr int kQuietPerPause = 60;

}  // namespace

void SourcePoller::Follow(const std::set<std::string>& names) {
  const std::scoped_lock lock(mutex_);
  for (auto& [catalog, sources] : by_catalog_) {
    std::erase_if(sources, [&](const auto& source) { return !names.contains(source.first); });
  }
  for (const std::string& name : names) {
    const std::string catalog = SplitName(name).first;
    Sources& sources = by_catalog_[catalog];
    if (sources.try_emplace(name).second) followed_.notify_all();
    threads_.try_emplace(catalog,
                         [this, &sources](const std::stop_token& stop) { Work(sources, stop); });
  }
}

bool SourcePoller::MissesAny(const std::set<std::string>& names) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(names, [&](const std::string& name) {
    const auto sources = by_catalog_.find(SplitName(name).first);
    return sources != by_catalog_.end() && sources->second.contains(name) &&
           sources->second.at(name).version == "";
  });
}

void SourcePoller::Work(Sources& sources, const std::stop_token& stop) {
  const storage::StopScope scope(stop);
  const auto due = [](const Sources::value_type& source) { return source.second.due; };
  const auto earliest = [&] {
    return sources.empty() ? Clock::time_point::max()
                           : due(*std::ranges::min_element(sources, {}, due));
  };
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Clock::time_point start = Clock::now();
    if (const Clock::time_point next = earliest(); next > start) {
      followed_.wait_until(lock, stop, std::min(next, start + kLongestPause),
                           [&] { return earliest() < next; });
      continue;
    }
    const std::string name = std::ranges::min_element(sources, {}, due)->first;
    lock.unlock();
    const std::string version = VersionOf(name);
    lock.lock();
    const auto found = sources.find(name);
    if (found == sources.end() || stop.stop_requested()) continue;
    Source& source = found->second;
    const Clock::time_point now = Clock::now();
    const bool has_changed = std::exchange(source.version, version) != version;
    if (has_changed) source.changed = now;
    // A catalog that is down has taken its time already, and its return should be seen soon.
    source.cost = version.empty() ? Duration() : now - start;
    source.due = now + PauseAfter(source, sources);
    if (!has_changed) continue;
    lock.unlock();
    tell_(name);
    lock.lock();
  }
}

// The file's name is not enough, as Paimon writes it anew.
std::string SourcePoller::VersionOf(const std::string& name) const {
  try {
    const auto [owner, table] = SplitName(name);
    const catalog::TablePtr loaded = catalogs_.Get(owner)->LoadTable(table.database, table.name);
    const iceberg::TableMetadata& metadata = *loaded->metadata;
    const iceberg::Snapshot* snapshot = metadata.CurrentSnapshot();
    return Format("{} {} {} {} {}", loaded->metadata_location, metadata.uuid,
                  metadata.last_updated_ms, metadata.current_schema_id,
                  snapshot ? Format("{} {}", snapshot->id, snapshot->manifest_list) : "");
  } catch (const std::exception&) {
    return "";  // The refresh that follows reports why.
  }
}

Duration SourcePoller::PauseAfter(const Source& source, const Sources& sources) {
  Duration round{};
  for (const auto& [name, other] : sources) round += other.cost;
  const Duration quiet = (Clock::now() - source.changed) / kQuietPerPause;
  return std::clamp(std::max(kPausePerCost * round, std::min(quiet, kLongestQuietPause)),
                    kShortestPause, kLongestPause);
}

}  // namespace freshet::view
