#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "catalog/catalogs.h"

namespace freshet::view {

// Notices the commits of other engines to external tables. A poll loads a table's metadata and
// nothing else, however many views read it. Each catalog has a thread, so that a slow one delays no
// other. Names are "catalog.database.table". Thread-safe.
class SourcePoller {
 public:
  // `tell` is called, under no lock, after a table's first poll, and whenever one finds another
  // version than the last did. Failing to load the table counts as a version.
  SourcePoller(catalog::Catalogs& catalogs, std::function<void(const std::string& name)> tell)
      : catalogs_(catalogs), tell_(std::move(tell)) {}

  // From now on polls just these.
  void Follow(const std::set<std::string>& names);

  // Whether the last poll of any of them failed.
  bool MissesAny(const std::set<std::string>& names);

 private:
  using Clock = std::chrono::steady_clock;

  struct Source {
    std::optional<std::string> version;  // Empty text if it could not be loaded.
    Clock::time_point changed, due;
    Clock::duration cost{};  // Of its last poll.
  };
  using Sources = std::map<std::string, Source>;

  void Work(Sources& sources, const std::stop_token& stop);
  std::string VersionOf(const std::string& name) const;
  static Clock::duration PauseAfter(const Source& source, const Sources& sources);

  catalog::Catalogs& catalogs_;
  const std::function<void(const std::string&)> tell_;
  std::mutex mutex_;
  std::condition_variable_any followed_;
  std::map<std::string, Sources> by_catalog_;    // No catalog is ever erased.
  std::map<std::string, std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace freshet::view
