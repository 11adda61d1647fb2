#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/descriptor.h"
#include "storage/read_plan.h"
#include "table/index/run.h"

namespace freshet::table::index {

// Reads a run by pread, neighbouring buckets together, and checks all that it hands over. Throws
// kCorrupt, or as storage does. What it hands over is valid only during the call.
class RunReader {
 public:
  // Both must outlive it. Readers that take turns may share a buffer.
  RunReader(const Run& run, std::string& buffer);

  // The entries that have one of the keys, which must ascend.
  void Find(std::span<const uint64_t> keys, const std::function<void(const Entry&)>& visit);

  // The entries of each bucket that may have a key from `first` to `last`.
  void ReadRange(uint64_t first, uint64_t last,
                 const std::function<void(std::string_view entries)>& visit);

 private:
  // Both take what ascends, and call `visit` with each index and its bytes.
  template <typename Visit>
  void ReadBuckets(std::span<const int64_t> buckets, const Visit& visit);
  template <typename Visit>
  void ReadBytes(std::span<const storage::ByteRange> ranges, const Visit& visit);

  const Run& run_;
  const storage::Descriptor file_;
  std::string& buffer_;
};

}  // namespace freshet::table::index
