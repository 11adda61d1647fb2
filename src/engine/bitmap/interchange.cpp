#include "engine/bitmap/interchange.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <utility>

#include "base/format.h"
#include "base/strings.h"
#include "iceberg/bytes.h"

namespace freshet::engine {
namespace {

using iceberg::ToLittleEndian;

constexpr size_t kBatch = 1024;

// The first byte of StarRocks' encoding. Numbers are little-endian.
enum Tag : char {
  kEmpty = 0,
  kOne32 = 1,
  kRoaring32 = 2,  // A bucket: a portable 32-bit bitmap.
  kOne64 = 3,
  kRoaring64 = 4,  // A varint count, then each bucket after its high 32 bits.
  kSet = 10,       // A 32-bit count, then 64-bit members in any order.
  // As 2 and 4, but each bucket begins with one of the two bytes below.
  kNative32 = 12,
  kNative64 = 13,
};
constexpr char kBucketIsList = 1;  // A 32-bit count, then 32-bit members.
constexpr char kBucketIsPortable = 2;

// Gathers members, to add them a batch at a time.
class Builder {
 public:
  void Add(uint64_t value) {
    pending_.push_back(value);
    if (pending_.size() == kBatch) Flush();
  }

  Bitmap Finish() {
    Flush();
    return std::move(bitmap_);
  }

 private:
  void Flush() {
    bitmap_.Add(pending_);
    pending_.clear();
  }

  Bitmap bitmap_;
  std::vector<uint64_t> pending_;
};

uint64_t TakeVarint(BitmapReader& in) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = in.One<uint8_t>();
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  FailMalformedBitmap("its count of parts is too long");
}

std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

Bitmap TakeBuckets(BitmapReader& in, bool is_wide, bool is_native) {
  Builder listed;
  std::vector<std::pair<uint32_t, std::string_view>> buckets;
  for (uint64_t left = is_wide ? TakeVarint(in) : 1; left > 0; --left) {
    const uint32_t high = is_wide ? in.One<uint32_t>() : 0;
    const char form = is_native ? in.One<char>() : kBucketIsPortable;
    if (form == kBucketIsPortable) {
      buckets.emplace_back(high, in.Bucket());
      continue;
    }
    if (form != kBucketIsList) FailMalformedBitmap("a part is of an unknown kind");
    for (auto count = in.One<uint32_t>(); count > 0; --count) {
      listed.Add(uint64_t{high} << 32 | in.One<uint32_t>());
    }
  }
  // Java writers may order the buckets as signed numbers.
  std::ranges::sort(buckets);
  std::string portable = ToLittleEndian<uint64_t>(buckets.size());
  for (const auto& [high, bucket] : buckets) portable.append(ToLittleEndian(high)).append(bucket);
  Bitmap bitmap = Bitmap::Decode(portable);
  bitmap.Combine(Bitmap::Operation::kOr, listed.Finish());
  return bitmap;
}

Bitmap TakeTagged(BitmapReader& in) {
  Builder members;
  switch (const char tag = in.One<char>()) {
    case kEmpty:
      break;
    case kOne32:
    case kOne64:
      members.Add(tag == kOne32 ? in.One<uint32_t>() : in.One<uint64_t>());
      break;
    case kSet:
      for (auto count = in.One<uint32_t>(); count > 0; --count) members.Add(in.One<uint64_t>());
      break;
    case kRoaring32:
    case kRoaring64:
    case kNative32:
    case kNative64:
      return TakeBuckets(in, tag == kRoaring64 || tag == kNative64, tag >= kNative32);
    default:
      FailMalformedBitmap(
          Format("its first byte, {}, names no StarRocks encoding", static_cast<uint8_t>(tag)));
  }
  return members.Finish();
}

Bitmap ReadStarRocks(std::string_view bytes) {
  BitmapReader in(bytes);
  Bitmap bitmap = TakeTagged(in);
  in.RequireEnd();
  return bitmap;
}

bool IsStarRocks(std::string_view bytes) {
  try {
    ReadStarRocks(bytes);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return false;
  }
}

// Only its outline is checked.
bool IsRoaring64(std::string_view bytes) {
  return !bytes.empty() &&
         roaring64_bitmap_portable_deserialize_size(bytes.data(), bytes.size()) == bytes.size();
}

constexpr auto kBase64Digits = [] {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<int, 256> digits{};
  digits.fill(-1);
  for (size_t i = 0; i < kAlphabet.size(); ++i) digits[kAlphabet[i]] = static_cast<int>(i);
  return digits;
}();

}  // namespace

Bitmap FromStarRocks(std::string_view bytes) {
  if (IsRoaring64(bytes))
    FailMalformedBitmap("it is in the portable Roaring format, which CAST(... AS BITMAP) reads");
  return ReadStarRocks(bytes);
}

std::string ToStarRocks(Bitmap bitmap) {
  const uint64_t size = bitmap.size();
  if (size == 0) return {kEmpty};
  const uint64_t greatest = roaring64_bitmap_maximum(bitmap.get());
  const bool is_wide = greatest > UINT32_MAX;
  if (size == 1 && is_wide) return char{kOne64} + ToLittleEndian(greatest);
  if (size == 1) return char{kOne32} + ToLittleEndian(static_cast<uint32_t>(greatest));
  std::string bytes = bitmap.Encode();
  if (is_wide) {
    const auto buckets = iceberg::FromLittleEndian<uint64_t>(bytes);
    bytes.replace(0, sizeof buckets, char{kRoaring64} + Varint(buckets));
  } else {
    bytes.replace(0, sizeof(uint64_t) + sizeof(uint32_t), 1, kRoaring32);
  }
  return bytes;
}

Bitmap FromBase64(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  uint32_t bits = 0;
  int count = 0;
  for (const char c : text.substr(0, text.find_last_not_of("=\r\n") + 1)) {
    if (c == '\r' || c == '\n') continue;
    const int digit = kBase64Digits[static_cast<uint8_t>(c)];
    if (digit < 0) FailMalformedBitmap("the text is not Base64");
    bits = bits << 6 | digit;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return FromStarRocks(bytes);
}

Bitmap FromRoaring(std::string_view bytes) {
  if (IsRoaring64(bytes)) return Bitmap::Decode(bytes);
  // No 32-bit bitmap begins with a tag.
  if (!bytes.empty() && static_cast<uint8_t>(bytes.front()) <= kNative64 && IsStarRocks(bytes))
    FailMalformedBitmap("it is in StarRocks' encoding, which bitmap_from_binary() reads");
  BitmapReader in(bytes);
  Bitmap bitmap = TakeBuckets(in, /*is_wide=*/false, /*is_native=*/false);
  in.RequireEnd();
  return bitmap;
}

std::optional<Bitmap> FromList(std::string_view text) {
  Builder members;
  for (const auto item : std::views::split(text, ',')) {
    const std::string_view digits = Trim(std::string_view(item));
    if (digits.empty()) continue;
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || end != digits.end()) return std::nullopt;
    members.Add(value);
  }
  return members.Finish();
}

std::string ToList(const Bitmap& bitmap) {
  std::string text;
  bitmap.ForEachBatch(kBatch, [&](std::span<const uint64_t> values) {
    for (const uint64_t value : values) text.append(std::to_string(value)).push_back(',');
  });
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace freshet::engine
