#pragma once

#include <list>
#include <unordered_map>
#include <utility>

namespace freshet::storage::cache {

// A map that knows which entry has gone unused the longest. Not thread-safe.
template <typename Key, typename Value>
class RecentlyUsed {
 public:
  // Counts as a use. Null if there is none.
  Value* Find(const Key& key) {
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return &found->second->second;
  }

  // REQUIRES: the key is not there.
  void Add(const Key& key, Value value) {
    places_.emplace(key, entries_.emplace(entries_.end(), key, std::move(value)));
  }

  // Gives an empty Value if there is none.
  Value Take(const Key& key) {
    const auto place = places_.extract(key);
    if (!place) return {};
    Value value = std::move(place.mapped()->second);
    entries_.erase(place.mapped());
    return value;
  }

  // REQUIRES: it is not empty.
  Value TakeOldest() { return Take(entries_.front().first); }

  // The oldest first.
  const auto& entries() const { return entries_; }

 private:
  using Entries = std::list<std::pair<Key, Value>>;

  Entries entries_;
  std::unordered_map<Key, typename Entries::iterator> places_;
};

}  // namespace freshet::storage::cache
