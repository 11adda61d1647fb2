#include "scan/records/tally_table.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace freshet::scan::records {
namespace {

constexpr int64_t kPlaceBits = UINT32_MAX;

// A slot is asked for so many tallies before it is needed.
constexpr size_t kTalliesAhead = 12;

int64_t SlotFor(const int64_t* tally, size_t place) {
  return (tally[kTallyLo] & ~kPlaceBits) | static_cast<int64_t>(place + 1);
}

int64_t PlaceInSlot(int64_t slot) { return (slot & kPlaceBits) - 1; }

}  // namespace

void AddCounters(std::span<int64_t> total, const int64_t* tally) {
  bool overflow = false;
  for (size_t i = kTallyCounters; i < total.size(); ++i) {
    overflow |= __builtin_add_overflow(total[i], tally[i], &total[i]);
  }
  if (overflow) Fail(ErrorKind::kOverflow, "Overflow in a sum of BIGINT values");
}

TallyTable::TallyTable(size_t width, MemoryAccount& account)
    : width_(width), records_(account), slots_(account) {
  MakeRoom(1);
}

int64_t TallyTable::BytesPerTally(size_t width) {
  return static_cast<int64_t>((width + 4) * sizeof(int64_t));
}

[[gnu::always_inline]] inline int64_t& TallyTable::SlotOf(const int64_t* tally) const {
  const int64_t lo = tally[kTallyLo];
  for (auto next = static_cast<size_t>(lo);; ++next) {
    int64_t& slot = slots_.data()[next & (slot_count_ - 1)];
    if (slot == 0) return slot;
    if (((slot ^ lo) & ~kPlaceBits) != 0) continue;
    const std::span<const int64_t> held = At(PlaceInSlot(slot));
    if (held[0] == tally[0] && held[kTallyLo] == lo) return slot;
  }
}

void TallyTable::MakeRoom(size_t tallies) {
  records_.Reserve(tallies * width_);
  if (tallies * 2 <= slot_count_) return;
  Ensure(std::cmp_less(tallies, kPlaceBits), "a slot can number all tallies");
  const size_t slots = std::bit_ceil(tallies * 2);
  slots_.Reserve(slots);
  slot_count_ = slots;
  std::fill_n(slots_.data(), slot_count_, 0);
  for (size_t place = 0; place < size_; ++place) {
    SlotOf(At(place).data()) = SlotFor(At(place).data(), place);
  }
}

void TallyTable::Add(std::span<const int64_t> tallies) {
  const size_t width = width_;
  MakeRoom(size_ + tallies.size() / width);
  for (size_t at = 0; at < tallies.size(); at += width) {
    if (const size_t ahead = at + kTalliesAhead * width; ahead < tallies.size()) {
      __builtin_prefetch(slots_.data() + (tallies[ahead + kTallyLo] & (slot_count_ - 1)));
    }
    const int64_t* tally = &tallies[at];
    int64_t& slot = SlotOf(tally);
    if (slot == 0) {
      slot = SlotFor(tally, size_);
      std::copy_n(tally, width, At(size_++).data());
      continue;
    }
    const std::span<int64_t> total = At(PlaceInSlot(slot));
    total[kTallyId] = std::min(total[kTallyId], tally[kTallyId]);
    AddCounters(total, tally);
  }
}

int64_t TallyTable::Find(const int64_t* tally) const { return PlaceInSlot(SlotOf(tally)); }

void TallyTable::Clear() {
  if (size_ > 0) std::fill_n(slots_.data(), slot_count_, 0);
  size_ = 0;
}

}  // namespace freshet::scan::records
