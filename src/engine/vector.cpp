#include "engine/vector.h"

#include "base/error.h"
#include "engine/handle.h"

namespace freshet::engine {

VectorReader::VectorReader(duckdb_vector vector)
    : data_(duckdb_vector_get_data(vector)), validity_(duckdb_vector_get_validity(vector)) {
  const LogicalType type(duckdb_vector_get_column_type(vector));
  type_ = stored_as_ = duckdb_get_type_id(type.get());
  if (type_ == DUCKDB_TYPE_DECIMAL) {
    stored_as_ = duckdb_decimal_internal_type(type.get());
    scale_ = duckdb_decimal_scale(type.get());
  }
}

Int128 VectorReader::Integer(idx_t row) const {
  switch (stored_as_) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
      return At<int8_t>(row);  // NOLINT(bugprone-signed-char-misuse): a number, not a character
    case DUCKDB_TYPE_SMALLINT:
      return At<int16_t>(row);
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_DATE:
      return At<int32_t>(row);
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_TIMESTAMP:
      return At<int64_t>(row);
    case DUCKDB_TYPE_UBIGINT:
      return At<uint64_t>(row);
    case DUCKDB_TYPE_HUGEINT: {
      const auto& number = At<duckdb_hugeint>(row);
      return Int128{number.upper} << 64 | number.lower;
    }
    default:
      Fail(ErrorKind::kInternal, "Internal error: DuckDB gave a value of type {}",
           static_cast<int>(type_));
  }
}

void VectorReader::Read(idx_t row, Value& value) const {
  if (IsNull(row)) {
    value = {};
    return;
  }
  switch (type_) {
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
      if (!std::holds_alternative<std::string>(value)) value = std::string();
      std::get<std::string>(value).assign(Text(row));
      return;
    case DUCKDB_TYPE_BOOLEAN:
      value = At<bool>(row);
      return;
    case DUCKDB_TYPE_FLOAT:
      value = double{At<float>(row)};
      return;
    case DUCKDB_TYPE_DOUBLE:
      value = At<double>(row);
      return;
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_DECIMAL:
      value = Integer(row);
      return;
    default:
      value = static_cast<int64_t>(Integer(row));
  }
}

void SetNull(duckdb_vector vector, idx_t row) {
  duckdb_vector_ensure_validity_writable(vector);
  duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
}

void SetBytes(duckdb_vector vector, idx_t row, std::string_view bytes) {
  duckdb_vector_assign_string_element_len(vector, row, bytes.data(), bytes.size());
}

}  // namespace freshet::engine
