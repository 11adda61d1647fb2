#include <new>

#include "engine/exact_sum.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

struct State {
  ExactSum sum;
  bool seen = false;  // The sum of no values is NULL.
};

State& StateOf(duckdb_aggregate_state state) { return *reinterpret_cast<State*>(state); }

void Write(duckdb_vector output, idx_t row, const ExactSum& sum) {
  const std::string bytes = sum.Serialize();
  duckdb_vector_assign_string_element_len(output, row, bytes.data(), bytes.size());
}

void AddValues(duckdb_function_info /*info*/, duckdb_data_chunk input,
               duckdb_aggregate_state* states) {
  const VectorReader values(input, 0), weights(input, 1);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (values.IsNull(row)) continue;
    StateOf(states[row]).sum.Add(values.At<double>(row), weights.At<int64_t>(row));
    StateOf(states[row]).seen = true;
  }
}

void AddSums(duckdb_function_info /*info*/, duckdb_data_chunk input,
             duckdb_aggregate_state* states) {
  const VectorReader sums(input, 0);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (sums.IsNull(row)) continue;
    StateOf(states[row]).sum.Add(ExactSum::Deserialize(sums.Text(row)));
    StateOf(states[row]).seen = true;
  }
}

void Combine(duckdb_function_info /*info*/, duckdb_aggregate_state* sources,
             duckdb_aggregate_state* targets, idx_t count) {
  for (idx_t i = 0; i < count; ++i) {
    StateOf(targets[i]).sum.Add(StateOf(sources[i]).sum);
    StateOf(targets[i]).seen |= StateOf(sources[i]).seen;
  }
}

void Finalize(duckdb_function_info /*info*/, duckdb_aggregate_state* states, duckdb_vector output,
              idx_t count, idx_t offset) {
  for (idx_t i = 0; i < count; ++i) {
    if (StateOf(states[i]).seen) {
      Write(output, offset + i, StateOf(states[i]).sum);
    } else {
      SetNull(output, offset + i);
    }
  }
}

idx_t StateSize(duckdb_function_info /*info*/) { return sizeof(State); }

void Initialize(duckdb_function_info /*info*/, duckdb_aggregate_state state) {
  new (state) State();
}

void AddPair(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader left(input, 0), right(input, 1);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    ExactSum sum;
    if (!left.IsNull(row)) sum.Add(ExactSum::Deserialize(left.Text(row)));
    if (!right.IsNull(row)) sum.Add(ExactSum::Deserialize(right.Text(row)));
    Write(output, row, sum);
  }
}

void Round(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader sums(input, 0);
  auto* values = static_cast<double*>(duckdb_vector_get_data(output));
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (sums.IsNull(row)) {
      SetNull(output, row);
    } else {
      values[row] = ExactSum::Deserialize(sums.Text(row)).Round();
    }
  }
}

}  // namespace

void RegisterExactSum(duckdb_connection connection, FunctionState& state) {
  Register(connection, state,
           AggregateFunction{"freshet_exact_sum",
                             {DUCKDB_TYPE_DOUBLE, DUCKDB_TYPE_BIGINT},
                             DUCKDB_TYPE_BLOB,
                             StateSize,
                             Initialize,
                             AddValues,
                             Combine,
                             Finalize});
  Register(connection, state,
           AggregateFunction{"freshet_exact_merge",
                             {DUCKDB_TYPE_BLOB},
                             DUCKDB_TYPE_BLOB,
                             StateSize,
                             Initialize,
                             AddSums,
                             Combine,
                             Finalize});
  Register(connection, state,
           {"freshet_exact_add",
            {DUCKDB_TYPE_BLOB, DUCKDB_TYPE_BLOB},
            MakeType(DUCKDB_TYPE_BLOB).get(),
            AddPair});
  Register(connection, state,
           {"freshet_exact_value", {DUCKDB_TYPE_BLOB}, MakeType(DUCKDB_TYPE_DOUBLE).get(), Round});
}

}  // namespace freshet::engine
