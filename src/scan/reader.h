#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/query.h"
#include "iceberg/metadata.h"
#include "plan/node.h"
#include "scan/batch.h"

namespace freshet::scan {

// What Reader::Read calls a field: "f12".
std::string FieldName(int field_id);

// Builds one engine::Query. Each call returns a SELECT to use in it, and notes the setup it needs.
class Reader {
 public:
  // The rows whose liveness the batch's files change. Gives the fields, each as its SQL type and
  // with zoned timestamps in UTC, then `row_id`, and `weight`: 1 if added and -1 if removed.
  //
  // A field that a file lacks is NULL, as it was added later. The query fails instead if NULL
  // could be wrong: for a required field, a default, a partition constant, or a file without ids.
  // Throws kMissingFile.
  std::string Read(const iceberg::TableMetadata& table, std::span<const iceberg::Field> fields,
                   const Batch& batch);

  // The same for a Scan of an IcebergSource, with the node's own columns in place of the fields.
  std::string ReadScan(const plan::Node& scan, const Batch& batch);

  // The `file_path` and `pos` of position delete files, and `file_index` into `deletes`.
  std::string ReadDeletes(const iceberg::DeleteFiles& deletes);

  // Constant rows, with columns named v0, v1 and so on.
  std::string Constants(std::span<const Type> types, std::span<const Row> rows);

  void AddSetup(std::string statement) { query_.setup.push_back(std::move(statement)); }

  engine::Query Finish(std::string select);

 private:
  using Side = std::optional<iceberg::DeleteFiles> iceberg::FileChange::*;

  // Registers the files and their checks, and gives their paths as a DuckDB list.
  std::string Open(std::span<const iceberg::DataFilePtr> files, std::span<const std::string> ids);

  // A condition that holds for the rows that are live on one side of the change.
  std::string Liveness(const Batch& batch, Side side);

  engine::Query query_;
  int masks_ = 0;
};

}  // namespace freshet::scan
