#include "engine/errors.h"

#include <algorithm>

namespace freshet::engine {
namespace {

// DuckDB's messages read "Some Error: the cause\n\nLINE 1: ...".
std::string Cause(const std::string& message) {
  constexpr size_t kLongestPrefix = 32;
  const size_t label = message.find("Error: ");
  const size_t start = label < kLongestPrefix ? label + 7 : 0;
  const size_t end =
      std::min({message.find("\n\nLINE ", start), message.find("\n\nPossible ", start),
                message.find("\n\nStack Trace", start)});
  return message.substr(start, end == std::string::npos ? end : end - start);
}

}  // namespace

Error TranslateError(duckdb_error_type type, const std::string& message) {
  const std::string cause = Cause(message);
  // These advise DuckDB settings, which users cannot reach.
  if (cause.contains("max_expression_depth")) {
    return {ErrorKind::kUnsupported, "The query is nested too deeply"};
  }
  if (cause.contains("scalar_subquery_error_on_multiple_rows")) {
    return {ErrorKind::kInvalid, "More than one row was returned by a subquery used as a value"};
  }
  switch (type) {
    case DUCKDB_ERROR_OUT_OF_MEMORY:
      if (cause.contains("max_temp_directory_size")) {
        return {ErrorKind::kDiskFull, "Cannot spill to disk: No space left on device"};
      }
      return {ErrorKind::kOutOfMemory, "Out of memory: " + cause.substr(0, cause.find('\n'))};
    case DUCKDB_ERROR_IO:
      if (cause.contains("No space left") || cause.contains("quota exceeded")) {
        return {ErrorKind::kDiskFull, cause};
      }
      return {cause.contains("No files found") || cause.contains("No such file")
                  ? ErrorKind::kMissingFile
                  : ErrorKind::kIo,
              cause};
    case DUCKDB_ERROR_PARSER:
    case DUCKDB_ERROR_BINDER:
    case DUCKDB_ERROR_CATALOG:
      return {ErrorKind::kInternal, "Internal error: DuckDB rejected the plan: " + cause};
    case DUCKDB_ERROR_NOT_IMPLEMENTED:
      return {ErrorKind::kUnsupported, "Not supported: " + cause};
    case DUCKDB_ERROR_OUT_OF_RANGE:
    case DUCKDB_ERROR_CONVERSION:
      if (cause.contains("out of range for the destination") ||
          cause.contains("cast decimal value") || cause.contains("cast value")) {
        return {ErrorKind::kOverflow, "Overflow: " + cause};
      }
      return {cause.starts_with("Overflow") ? ErrorKind::kOverflow : ErrorKind::kInvalid, cause};
    case DUCKDB_ERROR_INVALID_INPUT: {
      const bool blames_file = cause.contains("arquet") || cause.contains("file");
      return {blames_file ? ErrorKind::kCorrupt : ErrorKind::kInvalid, cause};
    }
    default:
      return {ErrorKind::kCorrupt, cause};
  }
}

}  // namespace freshet::engine
