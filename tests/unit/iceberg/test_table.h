#pragma once

#include <string>
#include <vector>

#include "iceberg/bounds.h"
#include "iceberg/scan.h"
#include "iceberg/snapshot_builder.h"
#include "storage/fails.h"
#include "storage/files.h"
#include "storage/temporary_folder.h"

namespace freshet::iceberg {

// A table of metadata only, partitioned by its first column, a long. Its data files do not exist.
struct TestTable {
  storage::TemporaryFolder folder;
  TableMetadata metadata;

  TestTable() {
    const Schema schema{.fields = {{1, "part", {FieldKind::kLong}}, {2, "x", {FieldKind::kLong}}}};
    PartitionSpec spec;
    spec.Add(schema.fields[0], {});
    metadata = NewTable(folder.path(), schema, spec, {}, 2);
  }

  ManifestSet Commit(const std::vector<DataFile>& added,
                     const std::vector<DataFile>& removed = {}) {
    metadata =
        BuildSnapshot(metadata, {.operation = "overwrite", .added = added, .removed = removed})
            .table;
    return State();
  }

  ManifestSet State() const { return LoadManifests(metadata, metadata.CurrentSnapshot()); }
};

inline DataFile Data(const std::string& path, int64_t partition = 0) {
  return {.path = path, .partition = {partition}, .record_count = 10, .size_bytes = 100};
}

// Position deletes, for paths within the bounds if those are given.
inline DataFile Deletes(const std::string& path, int64_t partition = 0, const Value& lower = {},
                        const Value& upper = {}) {
  DataFile file = Data(path, partition);
  file.content = FileContent::kPositionDeletes;
  ColumnStats paths{.field_id = kDeletePathFieldId};
  SetBounds(paths, {FieldKind::kString}, lower, upper);
  file.columns.push_back(paths);
  return file;
}

// Equality deletes by the column x.
inline DataFile Equality(const std::string& path, int64_t partition = 0) {
  DataFile file = Data(path, partition);
  file.content = FileContent::kEqualityDeletes;
  file.equality_ids = {2};
  return file;
}

inline DataFile WithX(DataFile file, int64_t least, int64_t greatest, int64_t nulls = 0) {
  ColumnStats x{.field_id = 2, .null_count = nulls};
  SetBounds(x, {FieldKind::kLong}, least, greatest);
  file.columns = {x};
  return file;
}

}  // namespace freshet::iceberg
