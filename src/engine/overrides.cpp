#include "engine/overrides.h"

#include <dlfcn.h>
#include <duckdb.h>

#include <cstdint>
#include <utility>

#include "base/ceiling.h"

// duckdb::Allocator::DefaultAllocate, which is static, and
// duckdb::CachingPhysicalOperator::CanCacheType.
#define FRESHET_ALLOCATE "_ZN6duckdb9Allocator15DefaultAllocateEPNS_20PrivateAllocatorDataEm"
#define FRESHET_CAN_CACHE "_ZN6duckdb23CachingPhysicalOperator12CanCacheTypeERKNS_11LogicalTypeE"
// duckdb::CAPIAggregateUpdate.
#define FRESHET_UPDATE "_ZN6duckdb19CAPIAggregateUpdateEPNS_6VectorERNS_18AggregateInputDataEmRS0_m"

namespace freshet::engine {
namespace {

constexpr uint64_t kSmallestGuardedBytes = 64 << 10;

// duckdb::VectorType::CONSTANT_VECTOR. A Vector begins with its VectorType.
constexpr uint8_t kConstantVector = 2;

thread_local bool keeps_chunks_small = false;
thread_local bool updates_one_state = false;

template <typename Function>
Function* Original(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): DuckDB calls them.
[[gnu::visibility("default")]] void* Allocate(void* state, uint64_t size) asm(FRESHET_ALLOCATE);
[[gnu::visibility("default")]] bool CanCache(void* self,
                                             duckdb_logical_type type) asm(FRESHET_CAN_CACHE);
[[gnu::visibility("default")]] void Update(void* inputs, void* context, uint64_t input_count,
                                           void* states, uint64_t rows) asm(FRESHET_UPDATE);
// NOLINTEND(misc-use-internal-linkage)

void* Allocate(void* state, uint64_t size) {
  static auto* const original = Original<decltype(Allocate)>(FRESHET_ALLOCATE);
  if (size >= kSmallestGuardedBytes && !HasRoomFor(static_cast<int64_t>(size))) return nullptr;
  return original(state, size);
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

bool UpdatesOneState() { return updates_one_state; }

KeepChunksSmall::KeepChunksSmall(bool is_wanted)
    : before_(std::exchange(keeps_chunks_small, is_wanted)) {}

KeepChunksSmall::~KeepChunksSmall() { keeps_chunks_small = before_; }

}  // namespace freshet::engine
