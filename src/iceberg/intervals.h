#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace freshet::iceberg {

// Closed intervals that each carry an item. A search is quick as long as few of them overlap.
template <typename Key, typename Item>
class Intervals {
 public:
  void Add(Key lower, Key upper, Item item) {
    entries_.push_back(
        {.lower = std::move(lower), .upper = std::move(upper), .item = std::move(item)});
  }

  // To be called after the last Add, and before any search.
  void Sort() {
    std::ranges::sort(entries_, {}, &Entry::lower);
    size_t highest = 0;
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].upper > entries_[highest].upper) highest = i;
      entries_[i].highest = highest;
    }
  }

  // An absent limit is no limit.
  template <typename Visit>
  void ForEachOverlapping(const std::optional<Key>& lower, const std::optional<Key>& upper,
                          const Visit& visit) const {
    auto entry =
        upper ? std::ranges::upper_bound(entries_, *upper, {}, &Entry::lower) : entries_.end();
    while (entry != entries_.begin()) {
      --entry;
      if (lower && entries_[entry->highest].upper < *lower) return;
      if (!lower || entry->upper >= *lower) visit(entry->item);
    }
  }

 private:
  struct Entry {
    Key lower, upper;
    Item item;
    size_t highest = 0;  // Which of the entries up to this one has the highest `upper`.
  };

  std::vector<Entry> entries_;
};

}  // namespace freshet::iceberg
