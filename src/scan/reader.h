#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/query.h"
#include "iceberg/metadata.h"
#include "plan/node.h"
#include "scan/batch.h"
#include "scan/terms.h"

namespace freshet::catalog {
struct Table;
}

namespace freshet::scan {

// Has this thread's profile show what Reader::Read reads of the table under its name.
void NameInProfile(const catalog::Table& table);

// Builds one engine::Query. Each call returns a SELECT to use in it, and notes the setup it needs.
class Reader {
 public:
  // The rows whose liveness the batch's files change. Gives the fields, each as its SQL type and
  // with zoned timestamps in UTC, then `row_id`, and `weight`: 1 if added and -1 if removed.
  //
  // A field that a file lacks is its identity partition value, else its initial default, else NULL.
  // For a required field, NULL is an error. Errors name the file, and are kMissingFile, kCorrupt or
  // kUnsupported. Some come from this call, and some from the query.
  std::string Read(const iceberg::TableMetadata& table, std::span<const iceberg::Field> fields,
                   const Batch& batch);

  // The same for a Scan of an IcebergSource, with the node's own columns in place of the fields.
  std::string ReadScan(const plan::Node& scan, const Batch& batch);

  // Those of `rows` that are live after the batch's change. They have a `row_id` of the batch, and
  // a `file_index` into its inputs.
  std::string KeepLive(const iceberg::TableMetadata& table, const Batch& batch,
                       const std::string& rows);

  // The `file_path` and `pos` of position delete files, and `file_index` into `deletes`.
  // They are opened at their recorded paths.
  std::string ReadDeletes(const iceberg::DeleteFiles& deletes);

  // Constant rows, with columns named v0, v1 and so on.
  std::string Constants(std::span<const Type> types, std::span<const Row> rows);

  void AddSetup(std::string statement) { query_.setup.push_back(std::move(statement)); }

  engine::Query& query() { return query_; }  // For a source that has inputs of its own.

  engine::Query Finish(std::string select);

  // If set, FILES() leaves out a malformed record with a note of this category, rather than fail.
  std::optional<int> bad_record_notes;

 private:
  std::string Select(const iceberg::TableMetadata& table, std::span<const iceberg::Field> fields,
                     const Batch& batch);

  engine::Query query_;
  int masks_ = 0;
};

}  // namespace freshet::scan
