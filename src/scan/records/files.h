#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/descriptor.h"

// Temporary files of *records*: rows of so many 64-bit integers, of which the first is the
// key. In memory, records lie one after the other.
//
// A file is blocks, a directory of them, and their number. A block is columns, each with its least
// value and then every value's excess over that, in as few bytes as the greatest needs. That is
// about as small as Parquet makes such rows, and many times faster.
//
// Nothing is synced, and a shared disk may lose a write without saying so. So all of a file is
// checksummed, and reading a damaged part throws kIo.
namespace freshet::scan::records {

inline constexpr size_t kMostBlockRecords = 2048;

struct KeyRange {
  bool Holds(int64_t key) const { return key >= first && key <= last; }
  bool Meets(const KeyRange& other) const { return other.first <= last && other.last >= first; }

  int64_t first = INT64_MIN, last = INT64_MAX;
};

struct Block {
  KeyRange keys;
  int64_t offset = 0;
  uint32_t bytes = 0;
  uint32_t records = 0;
  uint64_t checksum = 0;
  size_t file = 0;  // Its place among a FileReader's paths.
};

class FileWriter {
 public:
  FileWriter(const std::string& path, size_t width);

  // Readers pass over whole blocks, so give each a narrow range of keys.
  // REQUIRES: there are from 1 to kMostBlockRecords.
  void AddBlock(std::span<const int64_t> records);

  // Gives the size of the file.
  int64_t Finish();

 private:
  void PackColumn(std::span<const int64_t> records, size_t column, Block& block);
  void Flush();

  const storage::Descriptor file_;
  const size_t width_;
  std::vector<Block> blocks_;
  std::string buffer_;
  int64_t flushed_bytes_ = 0;
};

// Keeps one file open at a time, so it is best to read blocks in the order of their files.
class FileReader {
 public:
  explicit FileReader(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  // Those that may have a key in the range, in the order of the files.
  std::vector<Block> Blocks(const KeyRange& range);

  // The block's records with a key in the range, cut to their first `width` columns. They are valid
  // until the next call.
  std::span<const int64_t> Read(const Block& block, const KeyRange& range, size_t width);

 private:
  const storage::Descriptor& Open(size_t file);
  void ReadExactly(size_t file, int64_t offset, std::span<char> bytes);

  std::vector<std::string> paths_;
  std::optional<storage::Descriptor> open_;
  size_t open_file_ = 0;
  std::vector<char> bytes_;
  std::vector<int64_t> records_;
};

}  // namespace freshet::scan::records
