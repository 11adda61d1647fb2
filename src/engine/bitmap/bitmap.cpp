// The format is a count of buckets, then for each the high 32 bits of its members and a portable
// 32-bit bitmap of the low ones. See https://github.com/RoaringBitmap/RoaringFormatSpec.

#include "engine/bitmap/bitmap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/ceiling.h"
#include "base/error.h"
#include "base/strings.h"

namespace freshet::engine {
namespace {

constexpr uint32_t kCookieWithoutRuns = 12346;
constexpr uint16_t kCookieWithRuns = 12347;
constexpr size_t kLeastContainersWithOffsets = 4;
constexpr size_t kBitsetBytes = 8192;

// How many times larger than its bytes a sparse bitmap is in memory.
constexpr int64_t kDecodedGrowth = 6;
// The same for a short array that meets a run, and leaves a bitset.
constexpr int64_t kCombinedGrowth = 128;

struct [[gnu::packed]] OneValue {
  uint64_t buckets = 1;
  uint32_t high = 0;
  uint32_t cookie = kCookieWithoutRuns;
  uint32_t containers = 1;
  uint16_t middle = 0;
  uint16_t further_values = 0;
  uint32_t offset = 16;
  uint16_t low = 0;
};

OneValue LayOut(uint64_t value) {
  return {.high = static_cast<uint32_t>(value >> 32),
          .middle = static_cast<uint16_t>(value >> 16),
          .low = static_cast<uint16_t>(value)};
}

// CRoaring cannot say how much memory a bitmap takes, so its allocations are counted.
thread_local int64_t allocated_bytes = 0;

int64_t BytesAt(void* block) { return block ? malloc_usable_size(block) + sizeof(size_t) : 0; }

void* Count(void* block) {
  allocated_bytes += BytesAt(block);
  return block;
}

void* Discount(void* block) {
  allocated_bytes -= BytesAt(block);
  return block;
}

[[maybe_unused]] const bool kCountsAllocations = [] {
  const auto free = [](void* block) { std::free(Discount(block)); };
  roaring_init_memory_hook(
      {.malloc = [](size_t size) { return Count(std::malloc(size)); },
       .realloc = [](void* block,
                     size_t size) { return Count(std::realloc(Discount(block), size)); },
       .calloc = [](size_t count, size_t size) { return Count(std::calloc(count, size)); },
       .free = free,
       .aligned_malloc = [](size_t alignment,
                            size_t size) { return Count(memalign(alignment, size)); },
       .aligned_free = free});
  return true;
}();

void RequireRoom(int64_t bytes) {
  constexpr int64_t kSmallestGuardedBytes = 64 << 10;
  if (bytes < kSmallestGuardedBytes || HasRoomFor(bytes)) return;
  Fail(ErrorKind::kOutOfMemory, "Out of memory: a bitmap may need {}", FormatBytes(bytes));
}

int64_t RunContainers(const Bitmap& bitmap) {
  roaring64_statistics_t statistics;
  roaring64_bitmap_statistics(bitmap.get(), &statistics);
  return statistics.n_run_containers;
}

// Where runs and an array are the same size, CRoaring keeps whichever it has. This makes each such
// container of one of `bitmap`'s buckets an array, and says whether there was one.
bool BreakTies(uint64_t high, std::string_view bucket, Bitmap& bitmap) {
  BitmapReader in(bucket);
  if (in.One<uint16_t>() != kCookieWithRuns) return false;
  const size_t containers = in.One<uint16_t>() + size_t{1};
  const std::string_view has_runs = in.Bytes((containers + 7) / 8);
  BitmapReader headers(in.Bytes(containers * 4));
  if (containers >= kLeastContainersWithOffsets) in.Bytes(containers * 4);
  bool is_changed = false;
  for (size_t i = 0; i < containers; ++i) {
    const uint64_t base = high << 32 | uint64_t{headers.One<uint16_t>()} << 16;
    const size_t array_bytes = (headers.One<uint16_t>() + size_t{1}) * 2;
    if ((has_runs[i / 8] >> (i % 8) & 1) == 0) {
      in.Bytes(std::min(array_bytes, kBitsetBytes));
      continue;
    }
    BitmapReader runs(in.Bytes(in.One<uint16_t>() * size_t{4}));
    if (2 + runs.rest().size() < array_bytes) continue;
    is_changed = true;
    roaring64_bitmap_remove_range_closed(bitmap.get(), base, base | UINT16_MAX);
    while (!runs.rest().empty()) {
      const uint64_t first = base | runs.One<uint16_t>();
      for (size_t step = 0, last = runs.One<uint16_t>(); step <= last; ++step) {
        roaring64_bitmap_add(bitmap.get(), first + step);
      }
    }
  }
  return is_changed;
}

}  // namespace

Bitmap Bitmap::Decode(std::string_view bytes) {
  BitmapReader in(bytes);
  for (auto buckets = in.One<uint64_t>(); buckets > 0; --buckets) {
    in.One<uint32_t>();
    in.Bucket();
  }
  in.RequireEnd();
  RequireRoom(kDecodedGrowth * std::ssize(bytes));
  Bitmap bitmap(roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()));
  if (!bitmap.set_) FailMalformedBitmap("its containers are out of order");
  const char* problem = "";
  if (!roaring64_bitmap_internal_validate(bitmap.get(), &problem)) FailMalformedBitmap(problem);
  return bitmap;
}

std::string Bitmap::Encode() {
  const bool has_runs = roaring64_bitmap_run_optimize(get());
  std::string bytes = Serialize();
  if (!has_runs) return bytes;
  bool is_changed = false;
  BitmapReader in(bytes);
  for (auto buckets = in.One<uint64_t>(); buckets > 0; --buckets) {
    const auto high = in.One<uint32_t>();
    is_changed |= BreakTies(high, in.Bucket(), *this);
  }
  if (is_changed) bytes = Serialize();
  return bytes;
}

std::string Bitmap::Serialize() const {
  const size_t size = roaring64_bitmap_portable_size_in_bytes(get());
  if (size > INT32_MAX) Fail(ErrorKind::kOverflow, "Overflow: a bitmap can take at most 2 GB");
  RequireRoom(size);
  std::string bytes(size, '\0');
  roaring64_bitmap_portable_serialize(get(), bytes.data());
  return bytes;
}

std::string Bitmap::EncodeOne(uint64_t value) {
  const OneValue one = LayOut(value);
  return {reinterpret_cast<const char*>(&one), sizeof one};
}

std::optional<uint64_t> Bitmap::DecodeOne(std::string_view bytes) {
  if (bytes.size() != sizeof(OneValue)) return std::nullopt;
  const auto one = BitmapReader(bytes).One<OneValue>();
  const uint64_t value = uint64_t{one.high} << 32 | uint64_t{one.middle} << 16 | one.low;
  const OneValue expected = LayOut(value);
  if (std::memcmp(bytes.data(), &expected, sizeof expected) != 0) return std::nullopt;
  return value;
}

Bitmap Bitmap::Copy() const {
  RequireRoom(kDecodedGrowth * roaring64_bitmap_portable_size_in_bytes(get()));
  return Bitmap(roaring64_bitmap_copy(get()));
}

void Bitmap::Add(std::span<const uint64_t> values) {
  constexpr int64_t kBytesPerContainer = 128;
  // A long list goes in steps, as it takes far less than the worst case unless it is sparse.
  constexpr size_t kStep = 4096;
  for (size_t start = 0; start < values.size(); start += kStep) {
    const size_t count = std::min(kStep, values.size() - start);
    RequireRoom(kBytesPerContainer * count);
    roaring64_bitmap_add_many(get(), count, &values[start]);
  }
}

void Bitmap::Combine(Operation operation, const Bitmap& other) {
  constexpr int64_t kHarmlessBytes = 4 << 20;
  const int64_t bytes = roaring64_bitmap_portable_size_in_bytes(other.get());
  if (bytes * kCombinedGrowth > kHarmlessBytes) {
    const int64_t bitsets = (RunContainers(*this) + RunContainers(other)) * kBitsetBytes;
    RequireRoom(bytes * kDecodedGrowth + std::min(bytes * kCombinedGrowth, bitsets));
  }
  switch (operation) {
    case Operation::kOr:
      return roaring64_bitmap_or_inplace(get(), other.get());
    case Operation::kAnd:
      return roaring64_bitmap_and_inplace(get(), other.get());
    case Operation::kXor:
      return roaring64_bitmap_xor_inplace(get(), other.get());
    case Operation::kAndNot:
      return roaring64_bitmap_andnot_inplace(get(), other.get());
  }
}

BitmapMeter::BitmapMeter(int64_t& bytes) : bytes_(bytes), before_(allocated_bytes) {}

BitmapMeter::~BitmapMeter() { bytes_ += allocated_bytes - before_; }

void FailMalformedBitmap(std::string_view problem) {
  Fail(ErrorKind::kInvalid, "Malformed bitmap: {}", problem);
}

std::string_view BitmapReader::Bucket() {
  const size_t size = roaring_bitmap_portable_deserialize_size(rest().data(), rest().size());
  Require(size > 0, "it is cut short, or is not in the Roaring format");
  return Bytes(size);
}

}  // namespace freshet::engine
