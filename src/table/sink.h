#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/query.h"
#include "iceberg/data_file.h"
#include "iceberg/metadata.h"
#include "work/unit.h"

namespace freshet::table {

// The partition value of the rows in which a field has the value `sql`, as a manifest holds it.
work::Term PartitionTerm(const iceberg::Transform& transform, const iceberg::FieldType& source,
                         const std::string& sql);

// The types of the table's partition tuples.
std::vector<Type> PartitionTypes(const iceberg::TableMetadata& table);

// A hidden field of this name holds a hash of the rest of its row, which the sink works out itself.
inline constexpr const char* kRowHashName = "__freshet_check";

// That hash, as a term over the fields.
std::string RowHash(std::span<const iceberg::Field> fields);

// The one way that rows reach a table's files. It makes the units that write them, in memory that
// does not grow with the rows or the partitions, and describes what they wrote for a manifest.
class Sink {
 public:
  // `hidden` fields are stored after the schema's, and no other engine sees them. `table` must
  // outlive the sink. `codec` is a name that work::CheckCodec takes, or else empty or "default" for
  // the table's `write.parquet.compression-codec`, or zstd.
  Sink(const iceberg::TableMetadata& table, std::span<const iceberg::Field> hidden,
       std::string codec = {});

  const iceberg::TableMetadata& table() const { return table_; }
  // Hidden ones included, but for the row's hash.
  const std::vector<iceberg::Field>& fields() const { return fields_; }

  // `rows` has every field, named by scan::FieldName, with zoned timestamps in UTC. Give their one
  // partition if it is known. Throws kUnsupported, naming a column or transform that cannot be
  // written. The unit throws kInvalid for a value that its field cannot hold, such as a NULL in a
  // required one.
  work::Unit WriteRows(engine::Query rows, const std::optional<Row>& partition) const;

  // `deletes` has `file_path` and `pos`, and that data file's partition as v0, v1 and so on.
  work::Unit WriteDeletes(engine::Query deletes, const std::optional<Row>& partition) const;

  // Appends the manifest entries for what such units wrote.
  void Describe(work::Outcome outcome, iceberg::FileContent content,
                std::vector<iceberg::DataFile>& entries) const;

 private:
  work::TableOutput Output(std::span<const iceberg::Field> fields,
                           const std::optional<Row>& partition,
                           std::vector<work::Term> partition_by) const;

  const iceberg::TableMetadata& table_;
  std::vector<iceberg::Field> fields_;
  std::optional<iceberg::Field> row_hash_;
  std::string codec_;
};

}  // namespace freshet::table
