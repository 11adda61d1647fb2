#include "engine/functions/functions.h"

#include <utility>

#include "engine/coding.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

struct Binding {
  FunctionState& state;
  decltype(ScalarFunction::run) run;
};

void Call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const auto& binding = *static_cast<Binding*>(duckdb_scalar_function_get_extra_info(info));
  try {
    binding.run(binding.state, input, output);
  } catch (const Error& error) {
    binding.state.SetFailure(error);
    duckdb_scalar_function_set_error(info, error.what());
  }
}

void CallCoded(const Binding& binding, duckdb_data_chunk input, duckdb_vector output) {
  try {
    binding.run(binding.state, input, output);
  } catch (const Error& error) {
    binding.state.SetFailure(error);
    throw;
  }
}

void RaiseFailure(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector /*output*/) {
  if (duckdb_data_chunk_get_size(input) == 0) return;
  throw Error(static_cast<ErrorKind>(VectorReader(input, 0).At<int32_t>(0)),
              std::string(VectorReader(input, 1).Text(0)));
}

}  // namespace

void FunctionState::SetFailure(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = error;
}

std::optional<Error> FunctionState::TakeFailure() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(failure_, std::nullopt);
}

void Register(duckdb_connection connection, FunctionState& state, const ScalarFunction& function) {
  const Handle<duckdb_scalar_function, duckdb_destroy_scalar_function> owner(
      duckdb_create_scalar_function());
  duckdb_scalar_function scalar = owner.get();
  duckdb_scalar_function_set_name(scalar, function.name);
  for (const duckdb_type parameter : function.parameters) {
    duckdb_scalar_function_add_parameter(scalar, MakeType(parameter).get());
  }
  if (function.takes_more_of_any_type) {
    duckdb_scalar_function_set_varargs(scalar, MakeType(DUCKDB_TYPE_ANY).get());
  }
  if (function.has_effects || function.refuses_some_values) {
    duckdb_scalar_function_set_volatile(scalar);
  }
  duckdb_scalar_function_set_return_type(scalar, function.result);
  duckdb_scalar_function_set_special_handling(scalar);
  duckdb_scalar_function_set_extra_info(
      scalar, new Binding{state, function.run},
      [](void* binding) { delete static_cast<Binding*>(binding); });
  duckdb_scalar_function_set_function(scalar, Call);
  if (function.takes_coded_vectors) {
    SetCodedFunction(scalar, std::bind_front(CallCoded, Binding{state, function.run}));
  }
  Ensure(duckdb_register_scalar_function(connection, scalar) == DuckDBSuccess,
         "DuckDB accepts our function");
}

void Register(duckdb_connection connection, FunctionState& state,
              const AggregateFunction& function) {
  const Handle<duckdb_aggregate_function, duckdb_destroy_aggregate_function> owner(
      duckdb_create_aggregate_function());
  duckdb_aggregate_function aggregate = owner.get();
  duckdb_aggregate_function_set_name(aggregate, function.name);
  for (const duckdb_type parameter : function.parameters) {
    duckdb_aggregate_function_add_parameter(aggregate, MakeType(parameter).get());
  }
  duckdb_aggregate_function_set_return_type(aggregate, MakeType(function.result).get());
  duckdb_aggregate_function_set_extra_info(aggregate, &state, nullptr);
  duckdb_aggregate_function_set_functions(aggregate, function.state_size, function.initialize,
                                          function.update, function.combine, function.finalize);
  if (function.destroy) duckdb_aggregate_function_set_destructor(aggregate, function.destroy);
  Ensure(duckdb_register_aggregate_function(connection, aggregate) == DuckDBSuccess,
         "DuckDB accepts our aggregate");
}

FunctionState& StateOf(duckdb_function_info info) {
  return *static_cast<FunctionState*>(duckdb_aggregate_function_get_extra_info(info));
}

void ReportFailure(duckdb_function_info info, const Error& error) {
  StateOf(info).SetFailure(error);
  duckdb_aggregate_function_set_error(info, error.what());
}

void RegisterFunctions(duckdb_connection connection, FunctionState& state) {
  RegisterFingerprint(connection, state);
  RegisterKeyIds(connection, state);
  RegisterRowMasks(connection, state);
  RegisterMaskRows(connection, state);
  RegisterRows(connection, state);
  RegisterLookups(connection, state);
  RegisterExactSum(connection, state);
  RegisterNarrowSum(connection, state);
  RegisterPlainText(connection, state);
  RegisterTexts(connection, state);
  RegisterWriting(connection, state);
  RegisterBitmapAggregates(connection, state);
  RegisterBitmapScalars(connection, state);
  RegisterSketches(connection, state);
  Register(connection, state,
           {.name = "freshet_fail",
            .parameters = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_VARCHAR},
            .result = MakeType(DUCKDB_TYPE_BIGINT).get(),
            .run = RaiseFailure,
            .has_effects = true});
}

}  // namespace freshet::engine
