#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <vector>

namespace freshet::engine {

// A hash table from whole keys to ids, which only grows. It outlives any DuckDB instance, and the
// queries of this process reach it by its handle: see functions/functions.h. Thread-safe.
class KeyIds {
 public:
  // Asked before each allocation, with its size.
  using MayGrow = std::function<bool(int64_t bytes)>;

  static std::shared_ptr<KeyIds> Make(MayGrow may_grow);
  // REQUIRES: it is still alive.
  static std::shared_ptr<KeyIds> WithHandle(int64_t handle);
  static int64_t TotalBytes();  // Of all that are alive.

  KeyIds(const KeyIds&) = delete;
  KeyIds& operator=(const KeyIds&) = delete;
  ~KeyIds();

  int64_t handle() const { return handle_; }
  int64_t size() const;

  enum class Refusal { kNone, kNoRoom, kOtherId };

  // Why a key was first refused. None is taken after that, and those it has keep their ids.
  Refusal refusal() const;

  // Makes room for so many keys in all.
  void Reserve(int64_t keys);

  // A key that it has already, with the same id, changes nothing.
  void Add(std::span<const std::string_view> keys, std::span<const int64_t> ids);

  void Find(std::span<const std::string_view> keys, std::span<std::optional<int64_t>> ids) const;

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t place = 0;  // Of its entry among all blocks, or 0 for none.
  };

  // Memory from outside malloc, in huge pages where the system has them. With small ones, each
  // look-up would also miss the processor's cache of addresses.
  template <typename Item>
  struct InPages {
    using value_type = Item;
    Item* allocate(size_t count) { return static_cast<Item*>(Map(count * sizeof(Item))); }
    void deallocate(Item* items, size_t count) { Unmap(items, count * sizeof(Item)); }
    bool operator==(const InPages&) const = default;
  };
  using Slots = std::vector<Slot, InPages<Slot>>;
  using Block = std::vector<char, InPages<char>>;

  static void* Map(size_t bytes);
  static void Unmap(void* pages, size_t bytes);

  KeyIds(int64_t handle, MayGrow may_grow) : handle_(handle), may_grow_(std::move(may_grow)) {}

  size_t HomeOf(uint32_t hash) const { return uint64_t{hash} * slots_.size() >> 32; }
  const char* EntryAt(uint32_t place) const;
  void Prefetch(std::span<const uint32_t> hashes, size_t now) const;
  size_t SlotFor(std::string_view key, uint32_t hash) const;
  uint32_t Append(std::string_view key, int64_t id);
  bool AddBlock();
  void GrowSlots(int64_t keys);
  bool Charge(int64_t bytes);

  const int64_t handle_;
  const MayGrow may_grow_;
  mutable std::shared_mutex mutex_;
  Slots slots_;
  std::vector<Block> blocks_;  // Entries, end to end.
  int64_t size_ = 0, bytes_ = 0;
  Refusal refusal_ = Refusal::kNone;
};

}  // namespace freshet::engine
