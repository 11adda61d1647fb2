#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "catalog/catalog.h"

namespace freshet::catalog {

// Knows which versions of the built-in tables are held. Thread-safe. Each pin shares its ownership.
class Pins : public std::enable_shared_from_this<Pins> {
 public:
  // The pin lasts until the last copy of the result is gone.
  TablePtr Add(Table table);

  std::vector<TablePtr> Held(int64_t table_id);

  // Calls `action`, which must not throw, now or in the thread that releases the table's last pin.
  void WhenReleased(int64_t table_id, std::function<void()> action);

 private:
  struct Holders {
    std::map<const Table*, std::weak_ptr<const Table>> versions;
    std::function<void()> when_released;
  };

  void Release(const Table* table);

  std::mutex mutex_;
  std::map<int64_t, Holders> tables_;
};

}  // namespace freshet::catalog
