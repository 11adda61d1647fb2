// The functions of HLL and PERCENTILE values.

#include <bit>
#include <limits>

#include "engine/functions/functions.h"
#include "engine/functions/heap_aggregate.h"
#include "engine/handle.h"
#include "engine/hll.h"
#include "engine/percentile.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

// What a sketch of at most one value adds to a group, which then needs no memory of its own.
template <typename Sketch>
std::optional<uint64_t> AsWord(std::string_view bytes) {
  static const std::string kEmpty = Sketch().Serialize();
  if constexpr (std::is_same_v<Sketch, Hll>) {
    return bytes == kEmpty ? 0 : Hll::OnlyCoupon(bytes);
  } else {
    const std::optional<double> value =
        bytes == kEmpty ? std::numeric_limits<double>::quiet_NaN() : Percentile::OnlyValue(bytes);
    return value.transform([](double number) { return std::bit_cast<uint64_t>(number); });
  }
}

template <typename Sketch>
void Unite(duckdb_data_chunk input, Groups<Sketch>& groups) {
  const VectorReader sketches(input, 0);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (sketches.IsNull(row)) continue;
    const std::string_view bytes = sketches.Text(row);
    if (const std::optional<uint64_t> word = AsWord<Sketch>(bytes)) {
      groups.Add(row, *word);
    } else {
      groups.Apply(row, [&](Sketch& sketch) { sketch.Merge(bytes); });
    }
  }
}

// The union of the arguments that are not NULL. That of one argument is its checked form.
template <typename Sketch>
void MergeArguments(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  std::vector<VectorReader> arguments;
  const idx_t count = duckdb_data_chunk_get_column_count(input);
  arguments.reserve(count);
  for (idx_t i = 0; i < count; ++i) arguments.emplace_back(input, i);
  StateHeap::Loan loan(state.heap);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    Sketch sketch;
    bool is_null = true;
    for (const VectorReader& argument : arguments) {
      if (argument.IsNull(row)) continue;
      sketch.Merge(argument.Text(row));
      is_null = false;
    }
    if (is_null) {
      SetNull(output, row);
      continue;
    }
    const std::string bytes = sketch.Serialize();
    loan.Add(bytes.size());
    SetBytes(output, row, bytes);
  }
}

void HllOfValue(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader values(input, 0);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    SetBytes(output, row,
             values.IsNull(row) ? Hll().Serialize() : Hll::OfOne(Hll::CouponOf(values.Text(row))));
  }
}

void Cardinality(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader sketches(input, 0);
  auto* counts = static_cast<int64_t*>(duckdb_vector_get_data(output));
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    Hll sketch;
    if (!sketches.IsNull(row)) sketch.Merge(sketches.Text(row));
    counts[row] = sketch.Estimate();
  }
}

void PercentileOfValue(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader values(input, 0);
  std::string bytes;
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    Percentile::WriteOne(
        values.IsNull(row) ? std::numeric_limits<double>::quiet_NaN() : values.At<double>(row),
        bytes);
    SetBytes(output, row, bytes);
  }
}

std::optional<double> ValueAt(std::string_view sketch, double fraction) {
  if (!(fraction >= 0 && fraction <= 1)) {
    Fail(ErrorKind::kInvalid, "Argument 2 of 'percentile_approx_raw' must be from 0 to 1, not {}",
         fraction);
  }
  return Percentile::At(sketch, fraction);
}

void ReadPercentile(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader sketches(input, 0), fractions(input, 1);
  auto* values = static_cast<double*>(duckdb_vector_get_data(output));
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    std::optional<double> value;
    if (!sketches.IsNull(row) && !fractions.IsNull(row))
      value = ValueAt(sketches.Text(row), fractions.At<double>(row));
    if (value) {
      values[row] = *value;
    } else {
      SetNull(output, row);
    }
  }
}

}  // namespace

void RegisterSketches(duckdb_connection connection, FunctionState& state) {
  constexpr duckdb_type kBytes = DUCKDB_TYPE_BLOB, kNumber = DUCKDB_TYPE_DOUBLE;
  const auto add = [&](const char* name, std::initializer_list<duckdb_type> parameters,
                       duckdb_type result, decltype(ScalarFunction::run) run,
                       bool refuses = false) {
    Register(connection, state,
             {.name = name,
              .parameters = parameters,
              .result = MakeType(result).get(),
              .run = run,
              .refuses_some_values = refuses});
  };
  HeapAggregate<Hll, Unite<Hll>>::Register(connection, state, "freshet_hll_union", {kBytes});
  add("freshet_hll_merge", {kBytes, kBytes}, kBytes, MergeArguments<Hll>);
  add("freshet_hll_check", {kBytes}, kBytes, MergeArguments<Hll>, /*refuses=*/true);
  add("freshet_hll_hash", {kBytes}, kBytes, HllOfValue);
  add("freshet_hll_count", {kBytes}, DUCKDB_TYPE_BIGINT, Cardinality);

  HeapAggregate<Percentile, Unite<Percentile>>::Register(connection, state,
                                                         "freshet_percentile_union", {kBytes});
  add("freshet_percentile_merge", {kBytes, kBytes}, kBytes, MergeArguments<Percentile>);
  add("freshet_percentile_check", {kBytes}, kBytes, MergeArguments<Percentile>, /*refuses=*/true);
  add("freshet_percentile_hash", {kNumber}, kBytes, PercentileOfValue);
  add("freshet_percentile_at", {kBytes, kNumber}, kNumber, ReadPercentile, /*refuses=*/true);
}

}  // namespace freshet::engine
