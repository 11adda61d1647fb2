// The scalar functions of bitmaps. Each is named freshet_ and then what users call it, and
// docs/bitmaps.md says what it does. The others are:
//
//   freshet_bitmap_merge(a, b)  their union, where NULL counts as empty; NULL if both are
//   freshet_bitmap_check(b)     the same set in canonical form; also takes 32-bit Roaring
//   freshet_bitmap_pieces(b)    one or more small bitmaps that add up to b; [NULL] for NULL
//   freshet_bitmap_members(b)   bitmap_to_array without its cap

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "engine/bitmap/call.h"
#include "engine/bitmap/interchange.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "iceberg/murmur.h"

namespace freshet::engine {
namespace {

using enum Bitmap::Operation;

// StarRocks' own limit and seed.
constexpr uint64_t kMostListed = 1'000'000;
constexpr uint32_t kMurmurSeed = 104729;

constexpr size_t kMembersPerPiece = 512;

bool IsMember(Int128 number) { return number >= 0 && number <= UINT64_MAX; }

// Making bitmaps.

void FromNumber(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader values(input, 0);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (values.IsNull(row)) {
      SetNull(output, row);
    } else {
      SetBytes(output, row, Bitmap::EncodeOne(values.At<uint64_t>(row)));
    }
  }
}

void FromArray(BitmapCall& call) {
  Bitmap bitmap;
  bitmap.Add(call.Items(0));
  call.Return(std::move(bitmap));
}

template <bool kIsWide>
void Hash(BitmapCall& call) {
  if (call.IsNull(0)) return call.Return({});
  const std::string_view text = call.Bytes(0);
  call.ReturnBytes(Bitmap::EncodeOne(kIsWide ? XXH3_64bits(text.data(), text.size())
                                             : iceberg::Murmur3(text, kMurmurSeed)));
}

void FromText(BitmapCall& call) {
  std::optional<Bitmap> bitmap = FromList(call.Bytes(0));
  if (!bitmap) return call.ReturnNull();
  call.Return(std::move(*bitmap));
}

// An empty field of a loaded file is no error.
template <Bitmap (*Read)(std::string_view)>
void Import(BitmapCall& call) {
  if (call.Bytes(0).empty()) return call.ReturnNull();
  call.Return(Read(call.Bytes(0)));
}

void Check(BitmapCall& call) {
  if (Bitmap::DecodeOne(call.Bytes(0))) return call.ReturnBytes(call.Bytes(0));
  call.Return(FromRoaring(call.Bytes(0)));
}

// Bitmaps of bitmaps.

template <Bitmap::Operation kOperation>
void Combine(BitmapCall& call) {
  Bitmap result = call.BitmapAt(0).Copy();
  result.Combine(kOperation, call.BitmapAt(1));
  call.Return(std::move(result));
}

void Merge(BitmapCall& call) {
  if (call.IsNull(0) && call.IsNull(1)) return call.ReturnNull();
  if (!call.IsNull(0) && !call.IsNull(1)) return Combine<kOr>(call);
  const std::string_view bytes = call.Bytes(call.IsNull(0) ? 1 : 0);
  if (Bitmap::DecodeOne(bytes)) return call.ReturnBytes(bytes);
  call.Return(Bitmap::Decode(bytes));
}

void Remove(BitmapCall& call) {
  Bitmap result = call.BitmapAt(0).Copy();
  if (IsMember(call.Number(1))) roaring64_bitmap_remove(result.get(), call.Number(1));
  call.Return(std::move(result));
}

// How many members are less than `bound`.
Int128 Rank(const Bitmap& bitmap, Int128 bound) {
  if (bound <= 0) return 0;
  return roaring64_bitmap_rank(bitmap.get(), std::min<Int128>(bound - 1, UINT64_MAX));
}

// Returns the members from the position `begin` up to `end`, or NULL if there are none.
void ReturnSlice(BitmapCall& call, const Bitmap& bitmap, Int128 begin, Int128 end) {
  begin = std::max<Int128>(begin, 0);
  end = std::min<Int128>(end, bitmap.size());
  if (begin >= end) return call.ReturnNull();
  uint64_t first = 0, last = 0;
  roaring64_bitmap_select(bitmap.get(), begin, &first);
  roaring64_bitmap_select(bitmap.get(), end - 1, &last);
  Bitmap slice = bitmap.Copy();
  if (first > 0) roaring64_bitmap_remove_range_closed(slice.get(), 0, first - 1);
  if (last < UINT64_MAX) roaring64_bitmap_remove_range_closed(slice.get(), last + 1, UINT64_MAX);
  call.Return(std::move(slice));
}

void SliceAt(BitmapCall& call) {
  const Bitmap& bitmap = call.BitmapAt(0);
  const Int128 begin = call.Number(1) + (call.Number(1) < 0 ? bitmap.size() : 0);
  if (begin < 0) return call.ReturnNull();
  ReturnSlice(call, bitmap, begin, begin + call.Number(2));
}

void SliceBetween(BitmapCall& call) {
  const Bitmap& bitmap = call.BitmapAt(0);
  ReturnSlice(call, bitmap, Rank(bitmap, call.Number(1)), Rank(bitmap, call.Number(2)));
}

void SliceFrom(BitmapCall& call) {
  const Bitmap& bitmap = call.BitmapAt(0);
  const Int128 start = std::max<Int128>(call.Number(1), 0), limit = call.Number(2);
  const Int128 edge = Rank(bitmap, limit < 0 ? start + 1 : start);
  ReturnSlice(call, bitmap, std::min(edge, edge + limit), std::max(edge, edge + limit));
}

// Reading bitmaps.

void Count(BitmapCall& call) {
  if (call.IsNull(0)) return call.ReturnNumber(0);
  call.ReturnNumber(Bitmap::DecodeOne(call.Bytes(0)) ? 1 : call.BitmapAt(0).size());
}

void Contains(BitmapCall& call) {
  const Bitmap& bitmap = call.BitmapAt(0);
  const Int128 number = call.Number(1);
  call.ReturnNumber(IsMember(number) && roaring64_bitmap_contains(bitmap.get(), number));
}

void HasAny(BitmapCall& call) {
  call.ReturnNumber(roaring64_bitmap_intersect(call.BitmapAt(0).get(), call.BitmapAt(1).get()));
}

template <uint64_t (*Find)(const roaring64_bitmap_t*)>
void Extreme(BitmapCall& call) {
  const Bitmap& bitmap = call.BitmapAt(0);
  if (roaring64_bitmap_is_empty(bitmap.get())) return call.ReturnNull();
  call.ReturnNumber(Find(bitmap.get()));
}

void RequireListable(const Bitmap& bitmap, std::string_view function) {
  if (bitmap.size() <= kMostListed) return;
  Fail(ErrorKind::kInvalid,
       "{} lists at most {} members, and this bitmap has {}. Use unnest_bitmap or sub_bitmap.",
       function, kMostListed, bitmap.size());
}

void ToText(BitmapCall& call) {
  RequireListable(call.BitmapAt(0), "bitmap_to_string");
  call.ReturnBytes(ToList(call.BitmapAt(0)));
}

void Members(BitmapCall& call) {
  call.StartList();
  call.BitmapAt(0).ForEachBatch(kMembersPerPiece, [&](std::span<const uint64_t> values) {
    if (values.back() > INT64_MAX) {
      Fail(ErrorKind::kOverflow,
           "Overflow: the bitmap's member {} does not fit a BIGINT. Use bitmap_to_string.",
           values.back());
    }
    call.AppendNumbers(values);
  });
}

void ToArray(BitmapCall& call) {
  RequireListable(call.BitmapAt(0), "bitmap_to_array");
  Members(call);
}

void Pieces(BitmapCall& call) {
  call.StartList();
  if (call.IsNull(0)) return call.AppendBytes(std::nullopt);
  const Bitmap& bitmap = call.BitmapAt(0);
  if (bitmap.size() <= kMembersPerPiece) return call.AppendBytes(call.Bytes(0));
  bitmap.ForEachBatch(kMembersPerPiece, [&](std::span<const uint64_t> values) {
    Bitmap piece;
    piece.Add(values);
    call.AppendBytes(piece.Encode());
  });
}

void ToBinary(BitmapCall& call) { call.ReturnBytes(ToStarRocks(Bitmap::Decode(call.Bytes(0)))); }

template <BitmapCall::Body kBody, bool kTakesNulls = false>
void Each(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  BitmapCall(state, input, output).Run(kBody, kTakesNulls);
}

}  // namespace

void RegisterBitmapScalars(duckdb_connection connection, FunctionState& state) {
  constexpr duckdb_type kBlob = DUCKDB_TYPE_BLOB, kText = DUCKDB_TYPE_VARCHAR,
                        kNumber = DUCKDB_TYPE_HUGEINT;
  const LogicalType blob = MakeType(kBlob), text = MakeType(kText), number = MakeType(kNumber),
                    flag = MakeType(DUCKDB_TYPE_BOOLEAN), count = MakeType(DUCKDB_TYPE_BIGINT),
                    blobs(duckdb_create_list_type(blob.get())),
                    members(duckdb_create_list_type(count.get()));
  constexpr bool kRefuses = true;
  const auto add = [&](const std::string& name, std::initializer_list<duckdb_type> parameters,
                       const LogicalType& result, decltype(ScalarFunction::run) run,
                       bool refuses = false) {
    Register(connection, state,
             {.name = ("freshet_" + name).c_str(),
              .parameters = parameters,
              .result = result.get(),
              .run = run,
              .refuses_some_values = refuses});
  };
  add("to_bitmap", {DUCKDB_TYPE_UBIGINT}, blob, FromNumber);
  add("array_to_bitmap", {DUCKDB_TYPE_ANY}, blob, Each<FromArray>);  // Takes a UBIGINT[].
  add("bitmap_hash", {kText}, blob, Each<Hash<false>, true>);
  add("bitmap_hash64", {kText}, blob, Each<Hash<true>, true>);
  add("bitmap_from_string", {kText}, blob, Each<FromText>);
  add("base64_to_bitmap", {kText}, blob, Each<Import<FromBase64>>, kRefuses);
  add("bitmap_from_binary", {kBlob}, blob, Each<Import<FromStarRocks>>, kRefuses);
  add("bitmap_check", {kBlob}, blob, Each<Check>, kRefuses);
  add("bitmap_or", {kBlob, kBlob}, blob, Each<Combine<kOr>>);
  add("bitmap_and", {kBlob, kBlob}, blob, Each<Combine<kAnd>>);
  add("bitmap_xor", {kBlob, kBlob}, blob, Each<Combine<kXor>>);
  add("bitmap_andnot", {kBlob, kBlob}, blob, Each<Combine<kAndNot>>);
  add("bitmap_merge", {kBlob, kBlob}, blob, Each<Merge, true>);
  add("bitmap_remove", {kBlob, kNumber}, blob, Each<Remove>);
  add("sub_bitmap", {kBlob, kNumber, kNumber}, blob, Each<SliceAt>);
  add("bitmap_subset_in_range", {kBlob, kNumber, kNumber}, blob, Each<SliceBetween>);
  add("bitmap_subset_limit", {kBlob, kNumber, kNumber}, blob, Each<SliceFrom>);
  add("bitmap_count", {kBlob}, count, Each<Count, true>);
  add("bitmap_contains", {kBlob, kNumber}, flag, Each<Contains>);
  add("bitmap_has_any", {kBlob, kBlob}, flag, Each<HasAny>);
  add("bitmap_min", {kBlob}, number, Each<Extreme<roaring64_bitmap_minimum>>);
  add("bitmap_max", {kBlob}, number, Each<Extreme<roaring64_bitmap_maximum>>);
  add("bitmap_to_string", {kBlob}, text, Each<ToText>, kRefuses);
  add("bitmap_to_array", {kBlob}, members, Each<ToArray>, kRefuses);
  add("bitmap_members", {kBlob}, members, Each<Members>, kRefuses);
  add("bitmap_pieces", {kBlob}, blobs, Each<Pieces, true>);
  add("bitmap_to_binary", {kBlob}, blob, Each<ToBinary>);
}

}  // namespace freshet::engine
