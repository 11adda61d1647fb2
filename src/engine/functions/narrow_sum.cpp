// DuckDB sums BIGINTs in 128 bits, which triples the size of a group and most of its cost. This sum
// stays in 64, and gives up if any step overflows.

#include "engine/functions/functions.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

int64_t& SumOf(duckdb_aggregate_state state) { return *reinterpret_cast<int64_t*>(state); }

void ReportOverflow(duckdb_function_info info) {
  ReportFailure(info, {ErrorKind::kOverflow, "Overflow in a sum of BIGINT values"});
}

void Update(duckdb_function_info info, duckdb_data_chunk input, duckdb_aggregate_state* states) {
  const VectorReader values(input, 0), weights(input, 1);
  bool overflow = false;
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    int64_t term = values.IsNull(row) ? 0 : values.At<int64_t>(row);
    overflow |= __builtin_mul_overflow(term, weights.At<int64_t>(row), &term);
    overflow |= __builtin_add_overflow(SumOf(states[row]), term, &SumOf(states[row]));
  }
  if (overflow) ReportOverflow(info);
}

void Combine(duckdb_function_info info, duckdb_aggregate_state* sources,
             duckdb_aggregate_state* targets, idx_t count) {
  bool overflow = false;
  for (idx_t i = 0; i < count; ++i) {
    overflow |= __builtin_add_overflow(SumOf(targets[i]), SumOf(sources[i]), &SumOf(targets[i]));
  }
  if (overflow) ReportOverflow(info);
}

void Finalize(duckdb_function_info /*info*/, duckdb_aggregate_state* states, duckdb_vector output,
              idx_t count, idx_t offset) {
  auto* sums = static_cast<int64_t*>(duckdb_vector_get_data(output));
  for (idx_t i = 0; i < count; ++i) sums[offset + i] = SumOf(states[i]);
}

}  // namespace

void RegisterNarrowSum(duckdb_connection connection, FunctionState& state) {
  Register(connection, state,
           {.name = "freshet_sum",
            .parameters = {DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_BIGINT},
            .result = DUCKDB_TYPE_BIGINT,
            .state_size = [](duckdb_function_info) -> idx_t { return sizeof(int64_t); },
            .initialize = [](duckdb_function_info, duckdb_aggregate_state sum) { SumOf(sum) = 0; },
            .update = Update,
            .combine = Combine,
            .finalize = Finalize});
}

}  // namespace freshet::engine
