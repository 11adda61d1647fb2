#include "table/write/ids.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "table/definition/rules.h"

namespace freshet::table {
namespace {

int64_t StoredNext(const iceberg::TableMetadata& table) {
  const auto stored = table.properties.find(kNextIdProperty);
  if (stored == table.properties.end()) return 1;
  const std::optional<int64_t> id = ParseInteger(stored->second);
  if (!id) Fail(ErrorKind::kCorrupt, "The table's {} is not a number", kNextIdProperty);
  return *id;
}

}  // namespace

std::shared_ptr<void> IdCounters::Hold(const iceberg::TableMetadata& table) {
  const std::scoped_lock lock(mutex_);
  Counter& counter = counters_[table.uuid];
  ++counter.holds;
  return {this, [this, &counter](void*) {
            const std::scoped_lock ending(mutex_);
            if (--counter.holds == 0) counter.next = counter.kept;
          }};
}

int64_t IdCounters::Take(const iceberg::TableMetadata& table, int64_t count,
                         int64_t highest_given) {
  const std::scoped_lock lock(mutex_);
  int64_t& next = counters_.at(table.uuid).next;
  // The largest BIGINT is never handed out, so it can stand for a counter that is used up.
  const int64_t first =
      std::max({next, StoredNext(table), std::min(highest_given, INT64_MAX - 1) + 1});
  if (count > INT64_MAX - first) {
    Fail(ErrorKind::kOverflow, "The table's AUTO_INCREMENT ids are used up: the next would be {}",
         first);
  }
  next = first + count;
  return first;
}

void IdCounters::Store(iceberg::TableMetadata& table) {
  const std::scoped_lock lock(mutex_);
  const int64_t next = counters_.at(table.uuid).next;
  if (next > 1 && next > StoredNext(table))
    table.properties[kNextIdProperty] = std::to_string(next);
}

void IdCounters::Keep(const iceberg::TableMetadata& table) {
  const std::scoped_lock lock(mutex_);
  Counter& counter = counters_.at(table.uuid);
  if (counter.next > 1) counter.kept = std::max(counter.kept, StoredNext(table));
}

}  // namespace freshet::table
