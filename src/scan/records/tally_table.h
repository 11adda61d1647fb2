#pragma once

#include <cstdint>
#include <span>

#include "scan/records/words.h"

namespace freshet::scan::records {

// A *tally* is a record of a fingerprint's two halves, a row id, and then counters.
inline constexpr size_t kTallyLo = 1, kTallyId = 2, kTallyCounters = 3;

// Adds the counters of one tally to those of another. Throws kOverflow.
void AddCounters(std::span<int64_t> total, const int64_t* tally);

// One tally for each fingerprint, with the sums of its counters and the least of its row ids. The
// fingerprint is a hash already, and serves as the table's.
class TallyTable {
 public:
  TallyTable(size_t width, MemoryAccount& account);

  // The most that each fingerprint takes.
  static int64_t BytesPerTally(size_t width);

  // Throws kOverflow.
  void Add(std::span<const int64_t> tallies);

  // The place of the tally with the same fingerprint as this one, or -1.
  int64_t Find(const int64_t* tally) const;

  size_t size() const { return size_; }
  std::span<int64_t> At(size_t place) const { return {records_.data() + place * width_, width_}; }
  std::span<const int64_t> All() const { return {records_.data(), size_ * width_}; }

  // Keeps the memory.
  void Clear();

 private:
  void MakeRoom(size_t tallies);
  // The slot with that fingerprint, or the empty one where it belongs.
  int64_t& SlotOf(const int64_t* tally) const;

  const size_t width_;
  Words records_;
  // Each is 0, or the upper half of `lo` and then the place plus one. At most half are in use.
  Words slots_;
  size_t slot_count_ = 0;
  size_t size_ = 0;
};

}  // namespace freshet::scan::records
