#include "scan/records/files.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/digest.h"
#include "base/error.h"

namespace freshet::scan::records {
namespace {

// Values are stored and loaded as whole words, of which the next value overwrites the spare bytes.
static_assert(std::endian::native == std::endian::little);
constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kColumnHeaderBytes = kWordBytes + 1;

constexpr size_t kBufferedBytes = 256 << 10;
constexpr int64_t kBlocksListedAtOnce = 4096;

// The server and its workers may be different users.
constexpr int kSharedFileMode = 0666;

uint64_t ChecksumOf(std::span<const char> bytes) {
  return static_cast<uint64_t>(DigestOf({bytes.data(), bytes.size()}));
}

// The end of a file.
struct Trailer {
  // The directory is added in pieces of kBlocksListedAtOnce.
  void Add(std::span<const char> entries) { checksum = checksum * 31 + ChecksumOf(entries); }

  int64_t blocks = 0;
  uint64_t checksum = 1;  // So that zeros are no empty file.
};

uint64_t LoadWord(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, kWordBytes);
  return word;
}

void StoreWord(char* bytes, uint64_t word) { std::memcpy(bytes, &word, kWordBytes); }

template <typename T>
std::span<char> BytesOfItems(std::span<T> items) {
  return {reinterpret_cast<char*>(items.data()), items.size_bytes()};
}

void RequireWhole(bool is_whole, const std::string& path) {
  if (!is_whole) Fail(ErrorKind::kIo, "The temporary file {} is damaged", path);
}

// Moves those in the range to the front, and gives their words.
size_t KeepRange(std::span<int64_t> records, size_t width, const KeyRange& range) {
  size_t kept = 0;
  for (size_t at = 0; at < records.size(); at += width) {
    if (!range.Holds(records[at])) continue;
    std::memmove(&records[kept], &records[at], width * kWordBytes);
    kept += width;
  }
  return kept;
}

}  // namespace

FileWriter::FileWriter(const std::string& path, size_t width)
    : file_(path, O_WRONLY | O_CREAT | O_TRUNC, kSharedFileMode), width_(width) {}

void FileWriter::AddBlock(std::span<const int64_t> records) {
  Block block{.offset = flushed_bytes_ + std::ssize(buffer_),
              .records = static_cast<uint32_t>(records.size() / width_)};
  for (size_t column = 0; column < width_; ++column) PackColumn(records, column, block);
  block.checksum = ChecksumOf(std::span(buffer_).last(block.bytes));
  blocks_.push_back(block);
  if (buffer_.size() >= kBufferedBytes) Flush();
}

void FileWriter::PackColumn(std::span<const int64_t> records, size_t column, Block& block) {
  const size_t width = width_;
  int64_t least = INT64_MAX, greatest = INT64_MIN;
  for (size_t at = column; at < records.size(); at += width) {
    least = std::min(least, records[at]);
    greatest = std::max(greatest, records[at]);
  }
  if (column == 0) block.keys = {least, greatest};
  const auto base = static_cast<uint64_t>(least);
  const size_t size = (std::bit_width(static_cast<uint64_t>(greatest) - base) + 7) / 8;
  const size_t start = buffer_.size(), bytes = kColumnHeaderBytes + size * block.records;
  buffer_.resize_and_overwrite(start + bytes + kWordBytes, [=](char* all, size_t /*room*/) {
    StoreWord(all + start, base);
    all[start + kWordBytes] = static_cast<char>(size);
    char* next = all + start + kColumnHeaderBytes;
    for (size_t at = column; size > 0 && at < records.size(); at += width, next += size) {
      StoreWord(next, static_cast<uint64_t>(records[at]) - base);
    }
    return start + bytes;
  });
  block.bytes += bytes;
}

void FileWriter::Flush() {
  file_.Write(flushed_bytes_, buffer_);
  flushed_bytes_ += std::ssize(buffer_);
  buffer_.clear();
}

int64_t FileWriter::Finish() {
  Trailer trailer{.blocks = std::ssize(blocks_)};
  for (int64_t first = 0; first < trailer.blocks; first += kBlocksListedAtOnce) {
    const int64_t count = std::min(trailer.blocks - first, kBlocksListedAtOnce);
    trailer.Add(BytesOfItems(std::span(blocks_).subspan(first, count)));
  }
  buffer_.append_range(BytesOfItems(std::span(blocks_)));
  buffer_.append_range(BytesOfItems(std::span(&trailer, 1)));
  Flush();
  return flushed_bytes_;
}

const storage::Descriptor& FileReader::Open(size_t file) {
  if (!open_ || open_file_ != file) open_.emplace(paths_[file], O_RDONLY);
  open_file_ = file;
  return *open_;
}

void FileReader::ReadExactly(size_t file, int64_t offset, std::span<char> bytes) {
  RequireWhole(offset >= 0 && Open(file).Read(offset, bytes) == bytes.size(), paths_[file]);
}

std::vector<Block> FileReader::Blocks(const KeyRange& range) {
  constexpr int64_t kEntryBytes = sizeof(Block);
  std::vector<Block> blocks, listed;
  for (size_t file = 0; file < paths_.size(); ++file) {
    Trailer stored, found;
    const int64_t end = Open(file).Size() - int64_t{sizeof stored};
    ReadExactly(file, end, BytesOfItems(std::span(&stored, 1)));
    RequireWhole(stored.blocks >= 0 && stored.blocks <= end / kEntryBytes, paths_[file]);
    for (int64_t left = stored.blocks; left > 0; left -= std::ssize(listed)) {
      listed.resize(std::min(left, kBlocksListedAtOnce));
      ReadExactly(file, end - left * kEntryBytes, BytesOfItems(std::span(listed)));
      found.Add(BytesOfItems(std::span(listed)));
      for (const Block& block : listed) {
        if (range.Meets(block.keys)) blocks.emplace_back(block).file = file;
      }
    }
    RequireWhole(found.checksum == stored.checksum, paths_[file]);
  }
  return blocks;
}

std::span<const int64_t> FileReader::Read(const Block& block, const KeyRange& range, size_t width) {
  if (bytes_.size() < block.bytes + kWordBytes) bytes_.resize(block.bytes + kWordBytes);
  if (records_.size() < block.records * width) records_.resize(block.records * width);
  ReadExactly(block.file, block.offset, {bytes_.data(), block.bytes});
  RequireWhole(ChecksumOf({bytes_.data(), block.bytes}) == block.checksum, paths_[block.file]);
  const std::span records(records_.data(), block.records * width);
  const char* next = bytes_.data();
  const char* const end = next + block.bytes;
  for (size_t column = 0; column < width; ++column) {
    RequireWhole(std::cmp_less_equal(kColumnHeaderBytes, end - next), paths_[block.file]);
    const uint64_t base = LoadWord(next);
    const size_t size = static_cast<uint8_t>(next[kWordBytes]);
    next += kColumnHeaderBytes;
    RequireWhole(size <= kWordBytes && std::cmp_less_equal(size * block.records, end - next),
                 paths_[block.file]);
    const uint64_t mask = size == kWordBytes ? UINT64_MAX : (uint64_t{1} << size * 8) - 1;
    for (size_t at = column; at < records.size(); at += width, next += size) {
      records[at] = static_cast<int64_t>(base + (LoadWord(next) & mask));
    }
  }
  if (range.Holds(block.keys.first) && range.Holds(block.keys.last)) return records;
  return records.first(KeepRange(records, width, range));
}

}  // namespace freshet::scan::records
