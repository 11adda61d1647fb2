#include "scan/formats/file_part.h"

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/bounds.h"

namespace freshet::scan::formats {

using iceberg::FieldKind;

void MemoryAccount::Take(uint64_t bytes) {
  if (bytes <= limit_) {
    if (used_.fetch_add(bytes) + bytes <= limit_) return;
    used_ -= bytes;
  }
  Fail(ErrorKind::kOutOfMemory, "its buffers would take more than {}",
       FormatBytes(static_cast<int64_t>(limit_)));
}

size_t BytesWritten(std::span<const engine::ColumnWriter> columns) {
  size_t bytes = 0;
  for (const engine::ColumnWriter& column : columns) bytes += column.bytes();
  return bytes;
}

bool IsTimestamp(const iceberg::FieldType& type) {
  return type.kind == FieldKind::kTimestamp || type.kind == FieldKind::kTimestampTz ||
         type.kind == FieldKind::kTimestampNs || type.kind == FieldKind::kTimestampTzNs;
}

void SetTime(engine::ColumnWriter& column, size_t row, Int128 micros) {
  if (micros < 0 || micros >= kMicrosPerDay) {
    Fail(ErrorKind::kCorrupt, "it has a time that is outside the day");
  }
  column.Set(row, iceberg::SqlValue(static_cast<int64_t>(micros), {FieldKind::kTime}));
}

void SetUuid(engine::ColumnWriter& column, size_t row, std::string_view bytes) {
  const std::optional<Value> text = iceberg::DecodeBound({FieldKind::kUuid}, bytes);
  if (!text) Fail(ErrorKind::kCorrupt, "it has a UUID of {} bytes", bytes.size());
  column.Set(row, *text);
}

void FailRowCount(int64_t found, int64_t expected) {
  Fail(ErrorKind::kCorrupt, "it has {} rows, but its manifest says {}", found, expected);
}

}  // namespace freshet::scan::formats
