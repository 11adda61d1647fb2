#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "plan/node.h"
#include "scan/snapshot_query.h"
#include "table/slices.h"

// The leaves of a tree that can be read in parts. scan::PlanSnapshotQuery reads them whole.
namespace freshet::table {

struct FileSource : scan::CustomSource {
  enum class Grain : uint8_t { kRows, kFiles, kWhole };  // The least that can be read alone.

  std::string Read(scan::Reader& reader, const plan::Node& scan, int64_t& bytes) const override;
  std::string ReadBatch(scan::Reader& reader, const plan::Node& scan,
                        const scan::Batch& batch) const;

  std::vector<plan::Column> given;  // What `read` gives. A Scan's `source_columns` index these.
  scan::Batch files;
  BatchSelect read;
  std::shared_ptr<const void> tag;  // For whoever made it.
  Grain grain = Grain::kRows;
  int64_t other_bytes = 0;  // What it reads besides `files`.
  // False if a second reading could give other rows, or would count bad records again.
  bool is_repeatable = true;
};

// A Scan of all its columns.
plan::NodePtr ScanOf(FileSource source);

// `read` gives the columns, named by plan::ColumnName, and perhaps more, for any part of `files`,
// even one without inputs. It should own their list.
plan::NodePtr FileScan(std::vector<plan::Column> columns, const scan::Batch& files,
                       BatchSelect read, std::shared_ptr<const void> tag = {});

// For rows of which only the bytes are known.
inline constexpr int64_t kGuessedRowBytes = 64;

struct RowsSize {
  int64_t rows = 0, bytes = 0;

  RowsSize& operator+=(const RowsSize& more) {
    rows += more.rows;
    bytes += more.bytes;
    return *this;
  }
};

// Rows that come in parts of about these sizes. `read` gives those of neighbouring parts.
using PartsSelect = std::function<std::string(scan::Reader&, size_t first, size_t count)>;
plan::NodePtr PartedScan(std::vector<plan::Column> columns, const std::vector<RowsSize>& parts,
                         PartsSelect read, bool is_repeatable = true);

// Any other Scan as one of a FileSource that is read whole, and only once.
plan::NodePtr WholeScan(const plan::NodePtr& scan, int64_t bytes, const std::stop_token& stop);

// Null unless the node is a Scan of one.
const FileSource* FileSourceOf(const plan::Node& node);

// The Scan with `source` in place of its own.
plan::NodePtr WithSource(const plan::Node& scan, FileSource source);

// Whether it is a Scan of a source that makes its own SQL, as these and a PrintedScan are.
bool IsLeaf(const plan::Node& node);

// At most so many rows are in the files of the tree's leaves.
int64_t RowsRead(const plan::Node& tree);

// One SELECT for a tree in which each Scan IsLeaf.
std::string PrintTree(scan::Reader& reader, const plan::Node& tree);

// Whether the operator gives the same rows each time that its inputs do, and the same of a tree.
bool IsRepeatableStep(const plan::Node& node);
bool IsRepeatableTree(const plan::Node& tree);

}  // namespace freshet::table
