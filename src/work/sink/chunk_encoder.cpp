#include "work/sink/chunk_encoder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "iceberg/bytes.h"
#include "work/sink/hybrid.h"
#include "work/sink/plain_values.h"

namespace freshet::work {
namespace {

constexpr uint16_t kNoCode = Dictionary::kNoCode;

// A page ends only between batches, which are of whole rows.
constexpr size_t kBatchLevels = 2048;
constexpr size_t kBatchBytes = 128 << 10;
constexpr size_t kPageLevels = 128 << 10;
constexpr size_t kPageBytes = 512 << 10;  // Small enough to be compressed from the CPU's cache.
constexpr size_t kLargestRecodedPage = 4 << 20;  // What the codes of a page may stand for.

constexpr size_t kTrialEntries = 4096;
constexpr size_t kLargestSourceDictionary = 64 << 10;

// Before Iceberg 1.10, Spark's vectorized reader fails on a dictionary of UUIDs.
bool MayHaveDictionary(const Leaf& leaf) {
  return leaf.physical != Physical::kBoolean && leaf.type.kind != iceberg::FieldKind::kUuid;
}

size_t PlainSize(std::span<const std::string_view> texts) {
  size_t size = texts.size() * sizeof(uint32_t);
  for (const std::string_view text : texts) size += text.size();
  return size;
}

void AppendPlainTexts(std::span<const std::string_view> texts, std::string& plain) {
  const size_t before = plain.size();
  plain.resize_and_overwrite(before + PlainSize(texts), [&](char* start, size_t) {
    char* out = start + before;
    for (const std::string_view text : texts) {
      const auto length = static_cast<uint32_t>(text.size());
      std::memcpy(out, &length, sizeof length);
      out = PutText(out + sizeof length, text);
    }
    return out - start;
  });
}

std::string PackBooleans(std::string_view bytes) {
  std::string bits((bytes.size() + 7) / 8, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    bits[i / 8] = static_cast<char>(bits[i / 8] | (bytes[i] != 0) << i % 8);
  }
  return bits;
}

std::span<const uint16_t> LevelsBetween(const std::vector<uint16_t>& levels, size_t first,
                                        size_t end) {
  return levels.empty() ? levels : std::span(levels).subspan(first, end - first);
}

}  // namespace

ChunkEncoder::ChunkEncoder(const Leaf& leaf, PageMaker& maker)
    : leaf_(leaf), maker_(maker), dictionary_(leaf.width), is_coding_(MayHaveDictionary(leaf)) {}

void ChunkEncoder::Add(const LeafValues& held) {
  size_t step = kBatchLevels;
  for (size_t level = 0, value = 0; level < held.levels;) {
    size_t end = std::min(level + step, held.levels);
    while (leaf_.repeated > 0 && end < held.levels && held.repetitions[end] > 0) ++end;
    const std::span<const uint16_t> definitions = LevelsBetween(held.definitions, level, end);
    const size_t values =
        held.values == held.levels ? end - level : std::ranges::count(definitions, leaf_.defined);
    const auto fixed =
        std::string_view(held.fixed).substr(value * leaf_.width, values * leaf_.width);
    std::span<const std::string_view> texts;
    if (leaf_.width == 0) texts = std::span(held.texts).subspan(value, values);
    if (step > 1 && fixed.size() + PlainSize(texts) > kBatchBytes) {
      step = std::min(step, end - level + 1) / 2;
      continue;
    }
    AddBatch(fixed, texts);
    AddLevels(definitions, LevelsBetween(held.repetitions, level, end), end - level, values);
    EndBatch();
    level = end;
    value += values;
    step = std::min(step * 2, kBatchLevels);
  }
}

void ChunkEncoder::AddBatch(std::string_view fixed, std::span<const std::string_view> texts) {
  if (is_coding_) {
    const size_t before = codes_.size();
    codes_.resize(before + (leaf_.width == 0 ? texts.size() : fixed.size() / leaf_.width));
    uint16_t* codes = codes_.data() + before;
    if (leaf_.width == 0 ? dictionary_.Encode(texts, codes) : dictionary_.Encode(fixed, codes)) {
      return;
    }
    codes_.resize(before);
    DropCodes();
  }
  plain_ += fixed;
  AppendPlainTexts(texts, plain_);
}

bool ChunkEncoder::TakesCoded(const engine::ColumnView& column, size_t rows) const {
  const size_t most = column.dictionary_id().empty() ? rows : kLargestSourceDictionary;
  return is_coding_ && column.dictionary_size() > 0 && column.dictionary_size() <= most;
}

bool ChunkEncoder::AddCoded(const engine::ColumnView& column, const PresentValues& present,
                            size_t rows) {
  if (source_id_.empty() || source_id_ != column.dictionary_id() ||
      source_codes_.size() != column.dictionary_size()) {
    source_id_ = column.dictionary_id();
    source_codes_.assign(column.dictionary_size(), kNoCode);
  }
  const engine::ColumnView entries = column.Entries();
  const size_t before = codes_.size();
  codes_.resize(before + present.places().size());
  uint16_t* out = codes_.data() + before;
  uint16_t* known = source_codes_.data();
  for (const uint32_t place : present.places()) {
    if (known[place] == kNoCode) [[unlikely]] {
      known[place] = dictionary_.Code(entries.Bytes(place));
      if (known[place] == kNoCode) {
        codes_.resize(before);
        DropCodes();
        return false;
      }
    }
    *out++ = known[place];
  }
  AddLevels(present.definitions(), {}, rows, present.places().size());
  EndBatch();
  return true;
}

void ChunkEncoder::AddLevels(std::span<const uint16_t> definitions,
                             std::span<const uint16_t> repetitions, size_t levels, size_t values) {
  if (values < levels) {
    definitions_.resize(levels_, leaf_.defined);
    definitions_.append_range(definitions);
  }
  repetitions_.append_range(repetitions);
  levels_ += levels;
  chunk_.summary.values += static_cast<int64_t>(levels);
  chunk_.summary.nulls += static_cast<int64_t>(levels - values);
}

void ChunkEncoder::EndBatch() {
  if (is_coding_ && is_on_trial_ && chunk_.pages.empty() && dictionary_.size() >= kTrialEntries) {
    is_on_trial_ = false;
    if (HasNewValuesOnly()) DropCodes();
  }
  if (levels_ >= kPageLevels || plain_.size() >= kPageBytes ||
      codes_.size() * dictionary_.longest() >= kLargestRecodedPage) {
    EndPage();
  }
}

// If values come back so seldom, there are too many for a dictionary. Repeats that are next to each
// other do not count, as compression does better with them.
bool ChunkEncoder::HasNewValuesOnly() const {
  size_t changes = 1;
  for (size_t i = 1; i < codes_.size(); ++i) changes += codes_[i] != codes_[i - 1] ? 1 : 0;
  return dictionary_.size() * 32 > changes * 31;
}

void ChunkEncoder::DropCodes() {
  for (const uint16_t code : codes_) plain_ += dictionary_.Plain(code);
  codes_.clear();
  is_coding_ = false;
}

void ChunkEncoder::EndPage() {
  const bool pays = !codes_.empty() && dictionary_.size() * 2 <= codes_.size();
  if (is_coding_ && chunk_.pages.empty() && !pays) DropCodes();
  if (is_coding_) {
    EncodeCodes();
    ++chunk_.coded_pages;
  } else {
    chunk_.summary.nans += chunk_.summary.Cover(leaf_, plain_);
    if (leaf_.physical == Physical::kBoolean) plain_ = PackBooleans(plain_);
  }
  if (!definitions_.empty()) definitions_.resize(levels_, leaf_.defined);
  plain_.insert(0, EncodeLevels());
  chunk_.pages.push_back(
      maker_.Make(is_coding_ ? PageKind::kCoded : PageKind::kPlain, levels_, plain_));
  pages_bytes_ += chunk_.pages.back().bytes.capacity();
  levels_ = 0;
  definitions_.clear();
  repetitions_.clear();
  codes_.clear();
  plain_.clear();
  if (plain_.capacity() > 4 * kPageBytes) plain_.shrink_to_fit();
}

std::string ChunkEncoder::EncodeLevels() const {
  std::string encoded;
  const auto add = [&](std::span<const uint16_t> levels, uint16_t greatest) {
    if (greatest == 0) return;
    std::string hybrid;
    if (levels.empty()) AppendHybridRun(greatest, levels_, std::bit_width(greatest), hybrid);
    AppendHybrid(levels, std::bit_width(greatest), hybrid);
    encoded += iceberg::ToLittleEndian(static_cast<uint32_t>(hybrid.size()));
    encoded += hybrid;
  };
  add(repetitions_, leaf_.repeated);
  add(definitions_, leaf_.defined);
  return encoded;
}

void ChunkEncoder::EncodeCodes() {
  if (leaf_.type.IsFloating() && ChunkSummary().Cover(leaf_, dictionary_.plain()) > 0) {
    for (const uint16_t code : codes_) plain_ += dictionary_.Plain(code);
    chunk_.summary.nans += chunk_.summary.Cover(leaf_, std::exchange(plain_, {}));
  }
  auto bits = std::max<unsigned>(std::bit_width(dictionary_.size() - 1), 1);
  // Codes that do not straddle bytes compress to less, even though they start out wider.
  if (bits < 8 && maker_.shortens_bytes()) bits = std::bit_ceil(bits);
  plain_ += static_cast<char>(bits);
  AppendHybrid(codes_, static_cast<int>(bits), plain_);
}

EncodedChunk ChunkEncoder::Finish() {
  if (levels_ > 0) EndPage();
  if (chunk_.coded_pages > 0) {
    chunk_.summary.Cover(leaf_, dictionary_.plain());
    chunk_.dictionary = maker_.Make(PageKind::kDictionary, dictionary_.size(), dictionary_.plain());
  }
  dictionary_.Clear();
  source_id_.clear();
  is_coding_ = MayHaveDictionary(leaf_);
  is_on_trial_ = true;
  pages_bytes_ = 0;
  return std::exchange(chunk_, {});
}

size_t ChunkEncoder::memory_bytes() const {
  const size_t numbers = source_codes_.capacity() + definitions_.capacity() +
                         repetitions_.capacity() + codes_.capacity();
  return pages_bytes_ + dictionary_.memory_bytes() + numbers * sizeof(uint16_t) + plain_.capacity();
}

}  // namespace freshet::work
