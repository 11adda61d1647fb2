#include <new>

#include "engine/exact_sum.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

// Wide enough for a stored sum of either kind.
using AnySum = ExactProductSum;

template <typename Sum>
void Write(duckdb_vector output, idx_t row, const Sum& sum) {
  SetBytes(output, row, sum.Serialize());
}

// An aggregate's state, and the callbacks that do not depend on its arguments.
template <typename Sum>
struct State {
  Sum sum;
  bool seen = false;  // The sum of no values is NULL.

  static State& Of(duckdb_aggregate_state state) { return *reinterpret_cast<State*>(state); }

  static Sum& Seen(duckdb_aggregate_state state) {
    Of(state).seen = true;
    return Of(state).sum;
  }

  static idx_t Size(duckdb_function_info /*info*/) { return sizeof(State); }

  static void Initialize(duckdb_function_info /*info*/, duckdb_aggregate_state state) {
    new (state) State();
  }

  static void Combine(duckdb_function_info /*info*/, duckdb_aggregate_state* sources,
                      duckdb_aggregate_state* targets, idx_t count) {
    for (idx_t i = 0; i < count; ++i) {
      if (Of(sources[i]).seen) Seen(targets[i]).Add(Of(sources[i]).sum);
    }
  }

  static void Finalize(duckdb_function_info /*info*/, duckdb_aggregate_state* states,
                       duckdb_vector output, idx_t count, idx_t offset) {
    for (idx_t i = 0; i < count; ++i) {
      if (Of(states[i]).seen) {
        Write(output, offset + i, Of(states[i]).sum);
      } else {
        SetNull(output, offset + i);
      }
    }
  }
};

void AddValues(duckdb_function_info /*info*/, duckdb_data_chunk input,
               duckdb_aggregate_state* states) {
  const VectorReader values(input, 0), weights(input, 1);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (values.IsNull(row)) continue;
    State<ExactSum>::Seen(states[row]).Add(values.At<double>(row), weights.At<int64_t>(row));
  }
}

void AddSquares(duckdb_function_info /*info*/, duckdb_data_chunk input,
                duckdb_aggregate_state* states) {
  const VectorReader values(input, 0), weights(input, 1);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (values.IsNull(row)) continue;
    const double value = values.At<double>(row);
    State<ExactProductSum>::Seen(states[row]).Add(value, value, weights.At<int64_t>(row));
  }
}

void AddProducts(duckdb_function_info /*info*/, duckdb_data_chunk input,
                 duckdb_aggregate_state* states) {
  const VectorReader x(input, 0), y(input, 1);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (x.IsNull(row) || y.IsNull(row)) continue;
    State<ExactProductSum>::Seen(states[row]).Add(x.At<double>(row), y.At<double>(row), 1);
  }
}

void AddSums(duckdb_function_info /*info*/, duckdb_data_chunk input,
             duckdb_aggregate_state* states) {
  const VectorReader sums(input, 0);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (sums.IsNull(row)) continue;
    State<AnySum>::Seen(states[row]).Add(AnySum::Deserialize(sums.Text(row)));
  }
}

// NULL counts as zero.
template <typename Sum>
Sum Read(const VectorReader& sums, idx_t row) {
  return sums.IsNull(row) ? Sum() : Sum::Deserialize(sums.Text(row));
}

void AddPair(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader left(input, 0), right(input, 1);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    auto sum = Read<AnySum>(left, row);
    sum.Add(Read<AnySum>(right, row));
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

// A variance is the covariance of x with itself, so its one sum is read twice.
void Covariance(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const idx_t last = duckdb_data_chunk_get_column_count(input) - 1;
  const VectorReader counts(input, 0), x(input, 1), y(input, last - 2), products(input, last - 1),
      is_sample(input, last);
  auto* values = static_cast<double*>(duckdb_vector_get_data(output));
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    const int64_t count = counts.IsNull(row) ? 0 : counts.At<int64_t>(row);
    const int64_t divisor = count - (is_sample.At<bool>(row) ? 1 : 0);
    if (divisor <= 0) {
      SetNull(output, row);
    } else {
      values[row] = Read<ExactProductSum>(products, row)
                        .Covariance(Read<ExactSum>(x, row), Read<ExactSum>(y, row), count, divisor);
    }
  }
}

template <typename Sum>
void RegisterSum(duckdb_connection connection, FunctionState& state, const char* name,
                 std::initializer_list<duckdb_type> parameters, duckdb_aggregate_update_t update) {
  Register(
      connection, state,
      AggregateFunction{name, parameters, DUCKDB_TYPE_BLOB, State<Sum>::Size,
                        State<Sum>::Initialize, update, State<Sum>::Combine, State<Sum>::Finalize});
}

}  // namespace

void RegisterExactSum(duckdb_connection connection, FunctionState& state) {
  constexpr duckdb_type kValue = DUCKDB_TYPE_DOUBLE, kCount = DUCKDB_TYPE_BIGINT,
                        kSum = DUCKDB_TYPE_BLOB, kFlag = DUCKDB_TYPE_BOOLEAN;
  RegisterSum<ExactSum>(connection, state, "freshet_exact_sum", {kValue, kCount}, AddValues);
  RegisterSum<ExactProductSum>(connection, state, "freshet_exact_square_sum", {kValue, kCount},
                               AddSquares);
  RegisterSum<ExactProductSum>(connection, state, "freshet_exact_product_sum", {kValue, kValue},
                               AddProducts);
  RegisterSum<AnySum>(connection, state, "freshet_exact_merge", {kSum}, AddSums);
  const auto value = MakeType(kValue);
  Register(connection, state, {"freshet_exact_add", {kSum, kSum}, MakeType(kSum).get(), AddPair});
  Register(connection, state, {"freshet_exact_value", {kSum}, value.get(), Round});
  Register(connection, state,
           {"freshet_exact_variance", {kCount, kSum, kSum, kFlag}, value.get(), Covariance});
  Register(
      connection, state,
      {"freshet_exact_covariance", {kCount, kSum, kSum, kSum, kFlag}, value.get(), Covariance});
}

}  // namespace freshet::engine
