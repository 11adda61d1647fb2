#pragma once

#include <span>
#include <utility>
#include <vector>

#include "iceberg/avro/decoder.h"
#include "scan/formats/file_part.h"

// From Avro's records to the engine's columns.
namespace freshet::scan::formats {

// What to do with one value of an Avro file.
struct AvroColumn {
  const iceberg::avro::Node* stored = nullptr;
  const iceberg::Field* field = nullptr;  // Null for a member that is skipped.
  size_t output = 0;                      // Its place among the members of its parent's column.
  int64_t multiplier = 1;                 // These two turn a time's unit into microseconds.
  int64_t divisor = 1;
  std::vector<AvroColumn> members;               // In the file's order.
  std::vector<std::pair<size_t, Value>> absent;  // The outputs that no member fills.
};

// Finds the part's fields in a file's schema. Throws kCorrupt if their types do not agree.
AvroColumn MatchAvroRecord(const FilePart& part, const iceberg::avro::Node& schema);

void CopyAvroRecord(const AvroColumn& record, iceberg::avro::Decoder& input, size_t row,
                    std::span<engine::ColumnWriter> columns);

}  // namespace freshet::scan::formats
