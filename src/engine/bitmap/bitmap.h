#pragma once

#include <roaring/roaring64.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/packed.h"

namespace freshet::engine {

// A set of unsigned 64-bit numbers. It is stored in the portable 64-bit Roaring format, and in one
// canonical way, so equal sets have equal bytes: a container holds runs only if that is smaller.
//
// Calls that may allocate much ask base/ceiling.h first, and throw kOutOfMemory.
class Bitmap {
 public:
  enum class Operation { kOr, kAnd, kXor, kAndNot };

  Bitmap() : Bitmap(roaring64_bitmap_create()) {}

  // Takes any valid form, canonical or not. Throws kInvalid for other bytes.
  static Bitmap Decode(std::string_view bytes);
  std::string Encode();

  // Most rows hold one number, and these need no Bitmap. DecodeOne gives nothing for other bytes.
  static std::string EncodeOne(uint64_t value);
  static std::optional<uint64_t> DecodeOne(std::string_view bytes);

  Bitmap Copy() const;
  void Add(std::span<const uint64_t> values);
  void Combine(Operation operation, const Bitmap& other);

  uint64_t size() const { return roaring64_bitmap_get_cardinality(get()); }

  // Calls `visit(std::span<const uint64_t>)` with all members in ascending order, `batch` at a
  // time.
  template <typename Visit>
  void ForEachBatch(size_t batch, const Visit& visit) const {
    const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> iterator(
        roaring64_iterator_create(get()), roaring64_iterator_free);
    std::vector<uint64_t> values(std::min<uint64_t>(batch, size()));
    while (const size_t count =
               roaring64_iterator_read(iterator.get(), values.data(), values.size())) {
      visit(std::span<const uint64_t>(values).first(count));
    }
  }

  roaring64_bitmap_t* get() { return set_.get(); }
  const roaring64_bitmap_t* get() const { return set_.get(); }

 private:
  struct Deleter {
    void operator()(roaring64_bitmap_t* set) const { roaring64_bitmap_free(set); }
  };

  explicit Bitmap(roaring64_bitmap_t* set) : set_(set) {}

  std::string Serialize() const;

  std::unique_ptr<roaring64_bitmap_t, Deleter> set_;
};

// Adds to `bytes` what bitmaps allocate on this thread during its life, less what they free.
class BitmapMeter {
 public:
  explicit BitmapMeter(int64_t& bytes);
  BitmapMeter(const BitmapMeter&) = delete;
  BitmapMeter& operator=(const BitmapMeter&) = delete;
  ~BitmapMeter();

 private:
  int64_t& bytes_;
  int64_t before_;
};

[[noreturn]] void FailMalformedBitmap(std::string_view problem);

class BitmapReader : public PackedReader {
 public:
  explicit BitmapReader(std::string_view bytes) : PackedReader(bytes, "bitmap") {}

  // One portable 32-bit bitmap, whose containers are not checked.
  std::string_view Bucket();
};

}  // namespace freshet::engine
