#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/listeners.h"
#include "view/pins.h"

namespace freshet::catalog {
class Catalogs;
}
namespace freshet::view {
struct View;
}

namespace freshet::statements {

struct FullName;

// The versions of external tables that one run of a task sees. A table is pinned when the run first
// reads it, and let go only when the run itself changes it, so that the run sees its own writes.
// For the thread that made it.
class RunSnapshots {
 public:
  explicit RunSnapshots(catalog::Catalogs& catalogs);

  catalog::TablePtr Load(const FullName& name);

  // For a table that the present statement writes. It pins nothing, so a write to a table that the
  // run has not read can be tried again on a newer version.
  catalog::TablePtr LoadTarget(const FullName& name);
  void EndStatement();

  // For a table that has no name, but a `key`.
  catalog::TablePtr Load(const std::string& key, const std::function<catalog::TablePtr()>& open);

  // What a refresh of the view, and of the views below it, is to read. REQUIRES: no other refresh
  // of the view is running.
  view::PinnedTables PinsFor(const view::View& view);

  // The snapshot at which each table was first pinned, by "catalog.database.table" or key.
  const std::map<std::string, int64_t>& seen() const { return seen_; }

 private:
  catalog::TablePtr Find(const std::string& key);
  void OnCommit(const catalog::CommitEvent& event);

  catalog::Catalogs& catalogs_;
  const std::thread::id thread_ = std::this_thread::get_id();
  std::map<std::string, int64_t> seen_;

  std::mutex mutex_;  // Other threads' commits are reported here too.
  view::PinnedTables pins_;
  std::set<std::string> targets_;
  const catalog::Subscription subscription_;  // Last, so that it ends first.
};

// A reader that has consumed the snapshots `consumed` must not go back to an older version. This
// gives `table`, or if some of them were committed after it, the table as of the newest of those.
catalog::TablePtr NotBefore(catalog::Catalogs& catalogs, const catalog::TablePtr& table,
                            std::vector<int64_t> consumed);

}  // namespace freshet::statements
