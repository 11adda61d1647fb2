#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.h"

// A run is an immutable local file with an entry for each row of some data files:
//
//   header | where each bucket starts, and the last ends | buckets: entries, then a checksum
//
// A bucket has the entries of one equal share of all keys, in any order. Keys are hashes, so
// buckets are about equally large, and a key's entries take two reads and nothing held in memory.
//
// Nothing is synced. A bucket's checksum covers its run and its number too, so it also fails if
// the offsets are wrong, or a power cut has left other bytes there.
namespace freshet::table::index {

struct Entry {
  static constexpr size_t kHeadBytes = sizeof(uint64_t) + 2 * sizeof(uint16_t);
  static constexpr size_t kMostRowBytes = UINT16_MAX, kMostFiles = UINT16_MAX;

  // REQUIRES: one starts there.
  static Entry At(const char* bytes) {
    Entry entry;
    uint16_t size = 0;
    std::memcpy(&entry.key, bytes, sizeof key);
    std::memcpy(&entry.file, bytes + sizeof key, sizeof file);
    std::memcpy(&size, bytes + sizeof key + sizeof file, sizeof size);
    entry.row = {bytes + kHeadBytes, size};
    return entry;
  }

  // All but the row, which follows.
  void WriteHead(char* bytes) const {
    const auto size = static_cast<uint16_t>(row.size());
    std::memcpy(bytes, &key, sizeof key);
    std::memcpy(bytes + sizeof key, &file, sizeof file);
    std::memcpy(bytes + sizeof key + sizeof file, &size, sizeof size);
  }

  // Of one that At has given.
  std::string_view bytes() const { return {row.data() - kHeadBytes, kHeadBytes + row.size()}; }

  uint64_t key = 0;
  uint16_t file = 0;     // An index into Run::files.
  std::string_view row;  // As scan/packed_rows.h has it.
};

template <typename Visit>
void ForEachEntry(std::string_view entries, const Visit& visit) {
  for (size_t offset = 0; offset < entries.size();) {
    const Entry entry = Entry::At(entries.data() + offset);
    offset += entry.bytes().size();
    visit(entry);
  }
}

// Keys with so many rows are found sooner by a scan.
inline constexpr int64_t kMostBucketBytes = 1 << 20;

// What a run's header says.
struct Run {
  // Throws kCorrupt, or as storage does.
  static Run Load(const std::string& path);

  std::string Header() const;

  int64_t BucketOf(uint64_t key) const {
    return static_cast<int64_t>(Digest128{key} * static_cast<uint64_t>(buckets) >> 64);
  }
  // REQUIRES: there is such a bucket.
  uint64_t FirstKeyOf(int64_t bucket) const;

  // Where the file says where the bucket starts.
  int64_t OffsetOfOffset(int64_t bucket) const;
  uint64_t Checksum(int64_t bucket, std::string_view its_entries) const;

  std::string path;
  Digest128 shelf = 0;           // See key_index.h.
  std::string table;             // Its location.
  std::vector<Digest128> files;  // Each stands for a data file.
  int64_t buckets = 1;
  int64_t entries = 0, bytes = 0;
  uint64_t salt = 0;
};

[[noreturn]] void FailDamagedRun(const std::string& path);

}  // namespace freshet::table::index
