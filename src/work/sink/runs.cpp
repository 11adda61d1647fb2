#include "work/sink/runs.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "work/sink/plain_values.h"

// A run is its size, then for each leaf a Header, the levels, and the values. Values without a
// width are all the lengths and then all the bytes. Nothing is aligned.
namespace freshet::work {
namespace {

// Blocks double up to this size, so that a partition with few rows takes little memory.
constexpr size_t kBlockBytes = 256 << 10;

struct Header {
  uint32_t levels, values;
};

bool HasDefinitions(const Leaf& leaf, Header header) {
  return leaf.repeated > 0 || header.levels != header.values;
}

char* Put(char* out, const void* data, size_t bytes) {
  if (bytes > 0) std::memcpy(out, data, bytes);
  return out + bytes;
}

template <typename Item>
Item Take(const char*& in) {
  Item item;
  std::memcpy(&item, in, sizeof item);
  in += sizeof item;
  return item;
}

void TakeLevels(const char*& in, size_t count, std::vector<uint16_t>& levels) {
  levels.resize(levels.size() + count);
  std::memcpy(&levels[levels.size() - count], in, count * sizeof(int16_t));
  in += count * sizeof(int16_t);
}

Header HeaderOf(const LeafValues& leaf) {
  return {static_cast<uint32_t>(leaf.levels), static_cast<uint32_t>(leaf.values)};
}

size_t StoredSize(const Leaf& leaf, const LeafValues& held) {
  size_t size = sizeof(Header) + held.fixed.size() + held.repetitions.size() * sizeof(int16_t);
  if (HasDefinitions(leaf, HeaderOf(held))) size += held.levels * sizeof(int16_t);
  for (const std::string_view text : held.texts) size += sizeof(uint32_t) + text.size();
  return size;
}

char* PutLeaf(char* out, const Leaf& leaf, const LeafValues& held) {
  const Header header = HeaderOf(held);
  out = Put(out, &header, sizeof header);
  if (HasDefinitions(leaf, header)) {
    out = Put(out, held.definitions.data(), held.levels * sizeof(int16_t));
  }
  out = Put(out, held.repetitions.data(), held.repetitions.size() * sizeof(int16_t));
  out = Put(out, held.fixed.data(), held.fixed.size());
  for (const std::string_view text : held.texts) {
    const auto length = static_cast<uint32_t>(text.size());
    out = Put(out, &length, sizeof length);
  }
  for (const std::string_view text : held.texts) out = PutText(out, text);
  return out;
}

std::string& BlockWithRoom(Runs& runs, size_t size) {
  if (runs.blocks.empty() || runs.blocks.back().capacity() - runs.blocks.back().size() < size) {
    std::string& block = runs.blocks.emplace_back();
    const size_t usual = std::min(static_cast<size_t>(runs.bytes), kBlockBytes);
    block.reserve(size > usual / 8 ? size : usual);
    runs.bytes += static_cast<int64_t>(block.capacity() + sizeof(std::string));
  }
  return runs.blocks.back();
}

}  // namespace

void Runs::Append(Runs&& more) {
  Runs taken = std::exchange(more, {});
  std::ranges::move(taken.blocks, std::back_inserter(blocks));
  rows += taken.rows;
  bytes += taken.bytes;
}

void Runs::Add(const Layout& layout, std::span<const LeafValues> leaves, size_t row_count) {
  uint64_t size = sizeof size;
  for (size_t i = 0; i < leaves.size(); ++i) size += StoredSize(layout.leaves[i], leaves[i]);
  std::string& block = BlockWithRoom(*this, size);
  const size_t before = block.size();
  block.resize_and_overwrite(before + size, [&](char* start, size_t) {
    char* out = Put(start + before, &size, sizeof size);
    for (size_t i = 0; i < leaves.size(); ++i) out = PutLeaf(out, layout.leaves[i], leaves[i]);
    return out - start;
  });
  rows += static_cast<int64_t>(row_count);
}

RunReader::RunReader(const Runs& runs) {
  for (const std::string& block : runs.blocks) {
    for (size_t start = 0; start < block.size();) {
      const char* cursor = &block[start];
      start += Take<uint64_t>(cursor);
      cursors_.push_back(cursor);
    }
  }
}

void RunReader::ReadNext(const Leaf& leaf, LeafValues& all) {
  all.Clear();
  for (const char*& in : cursors_) {
    const auto header = Take<Header>(in);
    all.levels += header.levels;
    all.values += header.values;
    if (HasDefinitions(leaf, header)) {
      TakeLevels(in, header.levels, all.definitions);
    } else if (leaf.defined > 0) {
      all.definitions.resize(all.levels, leaf.defined);
    }
    if (leaf.repeated > 0) TakeLevels(in, header.levels, all.repetitions);
    if (leaf.width > 0) {
      all.fixed.append(in, header.values * leaf.width);
      in += header.values * leaf.width;
      continue;
    }
    const char* lengths = std::exchange(in, in + header.values * sizeof(uint32_t));
    for (size_t i = 0; i < header.values; ++i) {
      in += all.texts.emplace_back(in, Take<uint32_t>(lengths)).size();
    }
  }
}

}  // namespace freshet::work
