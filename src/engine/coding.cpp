#include "engine/coding.h"

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/function/scalar_function.hpp>
#include <utility>

namespace freshet::engine {

using duckdb::DictionaryVector;
using duckdb::Vector;
using duckdb::VectorType;

Coding CodingOf(duckdb_vector vector, size_t rows) {
  auto& own = *reinterpret_cast<Vector*>(vector);
  const VectorType form = own.GetType().IsNested() ? VectorType::FLAT_VECTOR : own.GetVectorType();
  if (form == VectorType::CONSTANT_VECTOR && rows <= STANDARD_VECTOR_SIZE) {
    return {.values = vector, .indices = duckdb::ConstantVector::ZERO_VECTOR, .size = 1};
  }
  if (form == VectorType::DICTIONARY_VECTOR &&
      DictionaryVector::Child(own).GetVectorType() == VectorType::FLAT_VECTOR) {
    const duckdb::optional_idx size = DictionaryVector::DictionarySize(own);
    return {.values = reinterpret_cast<duckdb_vector>(&DictionaryVector::Child(own)),
            .indices = DictionaryVector::SelVector(own).data(),
            .size = size.IsValid() ? size.GetIndex() : 0,
            .id = DictionaryVector::DictionaryId(own)};
  }
  own.Flatten(rows);
  return {.values = vector};
}

void SetCodedFunction(duckdb_scalar_function function,
                      std::function<void(duckdb_data_chunk input, duckdb_vector output)> run) {
  reinterpret_cast<duckdb::ScalarFunction*>(function)->SetFunctionCallback(
      [run = std::move(run)](duckdb::DataChunk& input, duckdb::ExpressionState&, Vector& output) {
        const bool is_constant = input.size() == 1 && input.AllConstant();
        run(reinterpret_cast<duckdb_data_chunk>(&input), reinterpret_cast<duckdb_vector>(&output));
        if (is_constant) output.SetVectorType(VectorType::CONSTANT_VECTOR);
      });
}

}  // namespace freshet::engine
