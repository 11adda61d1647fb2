#include "catalog/pins.h"

#include <utility>

namespace freshet::catalog {

TablePtr Pins::Add(Table table) {
  TablePtr pinned(new Table(std::move(table)), [self = shared_from_this()](const Table* released) {
    self->Release(released);
    delete released;
  });
  const std::scoped_lock lock(mutex_);
  tables_[pinned->id].versions.emplace(pinned.get(), pinned);
  return pinned;
}

std::vector<TablePtr> Pins::Held(int64_t table_id) {
  std::vector<TablePtr> held;  // Declared first, since releasing a pin takes the mutex.
  const std::scoped_lock lock(mutex_);
  const auto found = tables_.find(table_id);
  if (found == tables_.end()) return held;
  held.reserve(found->second.versions.size());
  for (const auto& [address, version] : found->second.versions) {
    if (TablePtr table = version.lock()) held.push_back(std::move(table));
  }
  return held;
}

void Pins::WhenReleased(int64_t table_id, std::function<void()> action) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = tables_.find(table_id); found != tables_.end()) {
      found->second.when_released = std::move(action);
      return;
    }
  }
  action();
}

void Pins::Release(const Table* table) {
  std::function<void()> action;
  {
    const std::scoped_lock lock(mutex_);
    Holders& holders = tables_[table->id];
    holders.versions.erase(table);
    if (!holders.versions.empty()) return;
    action = std::move(holders.when_released);
    tables_.erase(table->id);
  }
  if (action) action();
}

}  // namespace freshet::catalog
