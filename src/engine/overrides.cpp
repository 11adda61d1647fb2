#include "engine/overrides.h"

#include <dlfcn.h>
#include <duckdb.h>
#include <zstd.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/ceiling.h"
#include "base/heap.h"
#include "base/idle_memory.h"

// duckdb::Allocator::DefaultAllocate, DefaultFree and DefaultReallocate, which are static.
#define FRESHET_ALLOCATE "_ZN6duckdb9Allocator15DefaultAllocateEPNS_20PrivateAllocatorDataEm"
#define FRESHET_FREE "_ZN6duckdb9Allocator11DefaultFreeEPNS_20PrivateAllocatorDataEPhm"
#define FRESHET_REALLOCATE "_ZN6duckdb9Allocator17DefaultReallocateEPNS_20PrivateAllocatorDataEPhmm"
// duckdb::CachingPhysicalOperator::CanCacheType.
#define FRESHET_CAN_CACHE "_ZN6duckdb23CachingPhysicalOperator12CanCacheTypeERKNS_11LogicalTypeE"
// duckdb::CAPIAggregateUpdate.
#define FRESHET_UPDATE "_ZN6duckdb19CAPIAggregateUpdateEPNS_6VectorERNS_18AggregateInputDataEmRS0_m"
// duckdb::ParquetReader::InitializeSchema, which ends its constructors, and two of its getters.
#define FRESHET_OPEN_PARQUET "_ZN6duckdb13ParquetReader16InitializeSchemaERNS_13ClientContextE"
#define FRESHET_FILE_PROGRESS "_ZN6duckdb13ParquetReader17GetProgressInFileERNS_13ClientContextE"
#define FRESHET_FILE_ROWS "_ZNK6duckdb13ParquetReader7NumRowsEv"
// duckdb::Allocator::FlushAll.
#define FRESHET_FLUSH "_ZN6duckdb9Allocator8FlushAllEv"
// duckdb_zstd::ZSTD_decompress.
#define FRESHET_DECOMPRESS "_ZN11duckdb_zstd15ZSTD_decompressEPvmPKvm"

namespace freshet::engine {
namespace {

constexpr uint64_t kSmallestGuardedBytes = 64 << 10;

// duckdb::VectorType::CONSTANT_VECTOR. A Vector begins with its VectorType.
constexpr uint8_t kConstantVector = 2;

// Where a duckdb::ParquetReader has its `rows_read`.
constexpr size_t kRowsReadOffset = 0x1a0;

thread_local bool keeps_chunks_small = false;
thread_local bool updates_one_state = false;

template <typename Function>
Function* Original(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): DuckDB calls them.
[[gnu::visibility("default")]] void* Allocate(void* state, uint64_t size) asm(FRESHET_ALLOCATE);
[[gnu::visibility("default")]] void Free(void* state, void* block, uint64_t size) asm(FRESHET_FREE);
[[gnu::visibility("default")]] void* Reallocate(void* state, void* block, uint64_t old_size,
                                                uint64_t size) asm(FRESHET_REALLOCATE);
[[gnu::visibility("default")]] bool CanCache(void* self,
                                             duckdb_logical_type type) asm(FRESHET_CAN_CACHE);
[[gnu::visibility("default")]] void Update(void* inputs, void* context, uint64_t input_count,
                                           void* states, uint64_t rows) asm(FRESHET_UPDATE);
[[gnu::visibility("default")]] void OpenParquet(char* reader,
                                                void* context) asm(FRESHET_OPEN_PARQUET);
[[gnu::visibility("default")]] size_t DecompressPage(void* plain, size_t room, const void* packed,
                                                     size_t size) asm(FRESHET_DECOMPRESS);
[[gnu::visibility("default")]] void FlushPages() asm(FRESHET_FLUSH);
// NOLINTEND(misc-use-internal-linkage)

void* Allocate(void* state, uint64_t size) {
  static auto* const original = Original<decltype(Allocate)>(FRESHET_ALLOCATE);
  if (size >= kSmallestGuardedBytes && !HasRoomFor(static_cast<int64_t>(size))) return nullptr;
  void* block = original(state, size);
  NoteBlock(block);
  return block;
}

void Free(void* state, void* block, uint64_t size) {
  static auto* const original = Original<decltype(Free)>(FRESHET_FREE);
  ForgetBlock(block);
  original(state, block, size);
}

void* Reallocate(void* state, void* block, uint64_t old_size, uint64_t size) {
  static auto* const original = Original<decltype(Reallocate)>(FRESHET_REALLOCATE);
  ForgetBlock(block);
  void* moved = original(state, block, old_size, size);
  NoteBlock(moved ? moved : block);
  return moved;
}

bool CanCache(void* self, duckdb_logical_type type) {
  static auto* const original = Original<decltype(CanCache)>(FRESHET_CAN_CACHE);
  return !keeps_chunks_small && duckdb_get_type_id(type) != DUCKDB_TYPE_BLOB &&
         original(self, type);
}

void Update(void* inputs, void* context, uint64_t input_count, void* states, uint64_t rows) {
  static auto* const original = Original<decltype(Update)>(FRESHET_UPDATE);
  updates_one_state = *static_cast<const uint8_t*>(states) == kConstantVector;
  original(inputs, context, input_count, states, rows);
}

void OpenParquet(char* reader, void* context) {
  static auto* const original = Original<decltype(OpenParquet)>(FRESHET_OPEN_PARQUET);
  static auto* const progress = Original<double(void*, void*)>(FRESHET_FILE_PROGRESS);
  static auto* const rows = Original<uint64_t(void*)>(FRESHET_FILE_ROWS);
  original(reader, context);
  // Only a word that explains the reader's own figure is written, so another layout is left alone.
  auto& rows_read = *reinterpret_cast<uint64_t*>(reader + kRowsReadOffset);
  const double percent = static_cast<double>(rows_read) / static_cast<double>(rows(reader)) * 100;
  if (std::isnormal(percent) && percent == progress(reader, context)) rows_read = 0;
}

void FlushPages() {
  static auto* const original = Original<decltype(FlushPages)>(FRESHET_FLUSH);
  if (!IsFarFromLimit()) original();
}

// DuckDB makes a context for each page, which asks the processor what it can do: a trap, in a
// virtual machine. Its copy of zstd also lacks the assembly loops. Both report errors alike.
size_t DecompressPage(void* plain, size_t room, const void* packed, size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  return context ? ZSTD_decompressDCtx(context.get(), plain, room, packed, size)
                 : ZSTD_decompress(plain, room, packed, size);
}

bool UpdatesOneState() { return updates_one_state; }

KeepChunksSmall::KeepChunksSmall(bool is_wanted)
    : before_(std::exchange(keeps_chunks_small, is_wanted)) {}

KeepChunksSmall::~KeepChunksSmall() { keeps_chunks_small = before_; }

}  // namespace freshet::engine
