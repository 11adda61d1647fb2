#include "engine/key_ids.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"

namespace freshet::engine {
namespace {

// Each block is twice the last, up to the second size. The first holds the longest key.
constexpr size_t kFirstKeyBlockBytes = 128 << 10, kKeyBlockBytes = 8 << 20;
constexpr size_t kMostKeyBlocks = (size_t{1} << 32) / kKeyBlockBytes - 1;

// How many keys ahead an entry is fetched. Its slot is fetched twice as far ahead.
constexpr size_t kKeysAhead = 12;

// The key's bytes follow it.
struct [[gnu::packed]] KeyHeader {
  int64_t id;
  uint16_t length;
};

KeyHeader HeaderOfKey(const char* entry) {
  KeyHeader header{};
  std::memcpy(&header, entry, sizeof header);
  return header;
}

std::vector<uint32_t> HashKeys(std::span<const std::string_view> keys) {
  std::vector<uint32_t> hashes(keys.size());
  std::ranges::transform(keys, hashes.begin(), [](std::string_view key) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(key));
  });
  return hashes;
}

struct LiveKeyIds {
  // It is never destroyed, as a cache may free its tables while the process ends.
  static LiveKeyIds& Get() {
    static auto* const live = new LiveKeyIds;
    return *live;
  }

  std::mutex mutex;
  std::map<int64_t, std::weak_ptr<KeyIds>> by_handle;
  int64_t last_handle = 0;
  std::atomic<int64_t> bytes = 0;
};

}  // namespace

std::shared_ptr<KeyIds> KeyIds::Make(MayGrow may_grow) {
  LiveKeyIds& live = LiveKeyIds::Get();
  const std::scoped_lock lock(live.mutex);
  std::shared_ptr<KeyIds> ids(new KeyIds(++live.last_handle, std::move(may_grow)));
  live.by_handle[ids->handle_] = ids;
  return ids;
}

std::shared_ptr<KeyIds> KeyIds::WithHandle(int64_t handle) {
  LiveKeyIds& live = LiveKeyIds::Get();
  const std::scoped_lock lock(live.mutex);
  const auto found = live.by_handle.find(handle);
  std::shared_ptr<KeyIds> ids = found == live.by_handle.end() ? nullptr : found->second.lock();
  Ensure(ids != nullptr, "a dictionary stays in memory while a query uses it");
  return ids;
}

int64_t KeyIds::TotalBytes() { return LiveKeyIds::Get().bytes; }

KeyIds::~KeyIds() {
  LiveKeyIds& live = LiveKeyIds::Get();
  live.bytes -= bytes_;
  const std::scoped_lock lock(live.mutex);
  live.by_handle.erase(handle_);
}

int64_t KeyIds::size() const {
  const std::shared_lock lock(mutex_);
  return size_;
}

KeyIds::Refusal KeyIds::refusal() const {
  const std::shared_lock lock(mutex_);
  return refusal_;
}

void KeyIds::Reserve(int64_t keys) {
  const std::scoped_lock lock(mutex_);
  GrowSlots(keys);
}

void KeyIds::Add(std::span<const std::string_view> keys, std::span<const int64_t> ids) {
  const std::vector<uint32_t> hashes = HashKeys(keys);
  const std::scoped_lock lock(mutex_);
  GrowSlots(size_ + std::ssize(keys));
  for (size_t i = 0; i < keys.size() && refusal_ == Refusal::kNone; ++i) {
    Prefetch(hashes, i);
    Slot& slot = slots_[SlotFor(keys[i], hashes[i])];
    if (slot.place == 0) {
      slot = {hashes[i], Append(keys[i], ids[i])};
    } else if (HeaderOfKey(EntryAt(slot.place)).id != ids[i]) {
      refusal_ = Refusal::kOtherId;
    }
  }
}

void KeyIds::Find(std::span<const std::string_view> keys,
                  std::span<std::optional<int64_t>> ids) const {
  const std::vector<uint32_t> hashes = HashKeys(keys);
  std::ranges::fill(ids, std::nullopt);
  const std::shared_lock lock(mutex_);
  for (size_t i = 0; i < keys.size() && size_ > 0; ++i) {
    Prefetch(hashes, i);
    const uint32_t place = slots_[SlotFor(keys[i], hashes[i])].place;
    if (place != 0) ids[i] = int64_t{HeaderOfKey(EntryAt(place)).id};
  }
}

const char* KeyIds::EntryAt(uint32_t place) const {
  return blocks_[place / kKeyBlockBytes - 1].data() + place % kKeyBlockBytes;
}

// A key misses the processor's caches twice, so those misses overlap with the keys before it.
void KeyIds::Prefetch(std::span<const uint32_t> hashes, size_t now) const {
  if (now + 2 * kKeysAhead >= hashes.size()) return;
  __builtin_prefetch(&slots_[HomeOf(hashes[now + 2 * kKeysAhead])]);
  const uint32_t hash = hashes[now + kKeysAhead];
  for (size_t at = HomeOf(hash); at < slots_.size() && slots_[at].place != 0; ++at) {
    if (slots_[at].hash != hash) continue;
    const char* entry = EntryAt(slots_[at].place);
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + 48);
    return;
  }
}

// The one that has the key, or else the empty one where it belongs.
size_t KeyIds::SlotFor(std::string_view key, uint32_t hash) const {
  for (size_t at = HomeOf(hash);; at = at + 1 == slots_.size() ? 0 : at + 1) {
    if (slots_[at].place == 0) return at;
    if (slots_[at].hash != hash) continue;
    const char* entry = EntryAt(slots_[at].place);
    if (key == std::string_view(entry + sizeof(KeyHeader), HeaderOfKey(entry).length)) return at;
  }
}

// Gives the new entry's place, or 0 if it is refused.
uint32_t KeyIds::Append(std::string_view key, int64_t id) {
  const bool fits = !blocks_.empty() && blocks_.back().size() + sizeof(KeyHeader) + key.size() <=
                                            blocks_.back().capacity();
  if (key.size() > UINT16_MAX || (!fits && !AddBlock())) {
    refusal_ = Refusal::kNoRoom;
    return 0;
  }
  Block& block = blocks_.back();
  const size_t place = blocks_.size() * kKeyBlockBytes + block.size();
  const KeyHeader header{id, static_cast<uint16_t>(key.size())};
  block.append_range(std::string_view(reinterpret_cast<const char*>(&header), sizeof header));
  block.append_range(key);
  ++size_;
  return static_cast<uint32_t>(place);
}

bool KeyIds::AddBlock() {
  const size_t bytes = blocks_.empty() ? kFirstKeyBlockBytes
                                       : std::min(blocks_.back().capacity() * 2, kKeyBlockBytes);
  if (blocks_.size() == kMostKeyBlocks || !Charge(static_cast<int64_t>(bytes))) return false;
  blocks_.emplace_back().reserve(bytes);
  return true;
}

// At most three quarters of the slots are taken, and just after this, six tenths.
void KeyIds::GrowSlots(int64_t keys) {
  if (keys * 4 < std::ssize(slots_) * 3 || refusal_ != Refusal::kNone) return;
  const int64_t count = keys * 10 / 6 + 16;
  if (count > UINT32_MAX || !Charge((count - std::ssize(slots_)) * int64_t{sizeof(Slot)})) {
    refusal_ = Refusal::kNoRoom;
    return;
  }
  for (const Slot& slot : std::exchange(slots_, Slots(count))) {
    if (slot.place == 0) continue;
    size_t at = HomeOf(slot.hash);
    while (slots_[at].place != 0) at = (at + 1) % slots_.size();
    slots_[at] = slot;
  }
}

void* KeyIds::Map(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) Fail(ErrorKind::kOutOfMemory, "Out of memory for a dictionary's keys");
  madvise(pages, bytes, MADV_HUGEPAGE);
  return pages;
}

void KeyIds::Unmap(void* pages, size_t bytes) { munmap(pages, bytes); }

bool KeyIds::Charge(int64_t bytes) {
  if (!may_grow_(bytes)) return false;
  bytes_ += bytes;
  LiveKeyIds::Get().bytes += bytes;
  return true;
}

}  // namespace freshet::engine
