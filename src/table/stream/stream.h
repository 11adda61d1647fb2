#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/transaction.h"
#include "iceberg/manifest_list.h"
#include "table/write/tables.h"

// A stream is stored as a table without rows, with its position in a property. So it moves by the
// same compare-and-swap as the tables that are written from it, a transaction sees it at the same
// instant as them, and pins and the sweep look after its folder.
namespace freshet::table {

// What CREATE STREAM said.
struct StreamDefinition {
  std::string source;  // "catalog.database.name"
  // A digest of each logical view that it reads, by name. Empty if the source stores its rows.
  std::map<std::string, std::string> views;
  // What makes a logical view's changes cost its whole result twice. Empty if nothing does.
  std::string compared_because;
  std::string comment;
  int64_t create_time = 0;  // Microseconds since 1970.
};

// How far a stream has read one table.
struct SourcePosition {
  static constexpr int64_t kNoSnapshot = -1;

  std::string uuid;
  int64_t table_id = 0;  // Of a native table, whose snapshot the stream holds.
  int64_t snapshot_id = kNoSnapshot;
  int64_t sequence_number = 0;
  std::string manifest_list;
  // An external table's snapshot may expire, so its manifests are copied to the stream's folder,
  // each only once. These are the copies, the second by the path of the original.
  std::string saved_list;
  std::map<std::string, std::string> saved_manifests;

  std::optional<int64_t> snapshot() const {
    return snapshot_id == kNoSnapshot ? std::nullopt : std::optional(snapshot_id);
  }
};

struct StreamPosition {
  std::map<std::string, SourcePosition> sources;  // By their names at CREATE STREAM.
  bool is_at_start = false;  // It is before any row, even one that a view has over empty tables.
  int64_t time = 0;          // When it was committed, in microseconds since 1970.
};

struct Stream {
  // Throws kCorrupt.
  explicit Stream(catalog::TablePtr stored);

  std::string Name() const;  // "database.name"

  // The state of a source at the position. `table` is a version that is no older.
  iceberg::ManifestSet Before(const std::string& source, const catalog::Table& table) const;

  // The files in its folder that the position needs.
  std::unordered_set<std::string> Files() const;

  // Throws kMissingFile, saying that the changes are lost and what to do.
  [[noreturn]] void FailStale(const std::string& cause) const;

  catalog::TablePtr version;
  StreamDefinition definition;
  StreamPosition position;
};

// The names of the streams whose positions are at a snapshot of this native table.
std::vector<std::string> StreamsHolding(catalog::Catalogs& catalogs, int64_t table_id);

// A source, and one of its snapshots or null for none.
struct SourceSnapshot {
  catalog::TablePtr table;
  const iceberg::Snapshot* snapshot = nullptr;
};
using SourceSnapshots = std::map<std::string, SourceSnapshot>;

// Adds the creation of a stream whose position is at these snapshots.
void CreateStream(const catalog::TableSlot& slot, const std::string& database,
                  const std::string& name, const StreamDefinition& definition,
                  const SourceSnapshots& start, bool is_at_start,
                  catalog::Transaction& transaction);

// Saves what the position `end` needs, and gives what moves the stream there. Its commit is refused
// with kConflict if another has moved the stream first. Empty if the stream is there already.
CommitRider MoveStream(const Stream& stream, const SourceSnapshots& end);

}  // namespace freshet::table
