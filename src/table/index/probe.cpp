#include "table/index/probe.h"

#include <algorithm>
#include <mutex>

#include "base/profile.h"
#include "base/random.h"
#include "base/stop.h"
#include "engine/database.h"
#include "scan/open_source.h"
#include "scan/packed_rows.h"
#include "storage/files.h"
#include "table/index/run_reader.h"

namespace freshet::table::index {
namespace {

constexpr size_t kKeysWorthAThread = 2'000;

// Writes the key, the stored file's index and the row of each entry that it finds.
work::WrittenFile WriteFound(std::span<const Coverage> coverages, std::span<const uint64_t> keys,
                             const std::string& folder, const std::stop_token& stop) {
  const ProfileStep step("Read index files");
  const std::string path = storage::Child(folder, RandomUuid());
  scan::PackedRowWriter found(path);
  std::string buffer;
  for (const Coverage& coverage : coverages) {
    for (const Coverage::Cover& cover : coverage.covers) {
      ThrowIfStopped(stop);
      RunReader(*cover.run, buffer).Find(keys, [&](const Entry& entry) {
        const int file = cover.files[entry.file];
        if (file != RunPart::kLeftOut)
          found.Add({static_cast<int64_t>(entry.key), file}, entry.row);
      });
    }
  }
  const int64_t rows = found.Finish();
  step.AddRows(rows);
  return {.path = path, .rows = rows};
}

std::string SelectFound(scan::Reader& reader, const StoredState& stored,
                        std::span<const std::string> paths, int64_t rows) {
  std::vector<Type> types(3, kBigInt);
  std::string fields = "p0 AS " + scan::FieldName(stored.fields.front().id);
  for (const iceberg::Field& field : std::span(stored.fields).subspan(1)) {
    fields += Format(", p{} AS {}", types.size(), scan::FieldName(field.id));
    types.push_back(scan::ReadType(field));
  }
  engine::Query& query = reader.query();
  const size_t source = query.sources.size();
  query.origins.push_back({.table = "rows from the index", .sources = {source, source + 1}});
  const std::string found =
      Format("SELECT {}, p1 AS file_index, p1 * {} + p2 AS row_id FROM ({})", fields,
             int64_t{1} << scan::kPositionBits, scan::ReadPackedRows(query, paths, types, rows));
  return stored.rename(reader.KeepLive(stored.table, scan::Batch::All(stored.files), found));
}

}  // namespace

work::Piece GatherKeys(const std::function<std::string(scan::Reader&)>& select,
                       std::vector<uint64_t>& keys) {
  const auto plan = [&] {
    scan::Reader reader;
    return work::Unit{reader.Finish(Format("SELECT hi FROM ({})", select(reader)))};
  };
  const auto run = [&](const work::Unit& unit, const Lease& lease, const std::string& scratch,
                       const std::stop_token& stop) {
    const ProfileStep step("Gather keys");
    engine::Database database(lease, storage::Child(scratch, "spill"), stop);
    database.Prepare(unit.query, scan::kReaders);
    keys.clear();
    std::mutex mutex;
    const auto add = [&](std::span<const engine::ColumnView> columns, size_t rows) {
      const std::scoped_lock lock(mutex);
      for (size_t row = 0; row < rows; ++row) keys.push_back(columns[0].At<int64_t>(row));
    };
    database.Drain(unit.query.select, /*in_order=*/false, add);
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    step.AddRows(std::ssize(keys));
    return work::Outcome();
  };
  return {.unit = plan, .run = run};
}

SlicedRows Probe(const StoredState& stored, std::span<const Coverage> coverages,
                 std::span<const uint64_t> keys, work::Executor& executor) {
  const auto folder = std::make_shared<const work::TempFolder>(executor);
  const size_t count = std::min<size_t>(keys.size() / kKeysWorthAThread + 1, executor.workers());
  std::vector<work::Piece> pieces;
  for (size_t i = 0; i < count; ++i) {
    const size_t first = keys.size() * i / count, end = keys.size() * (i + 1) / count;
    const auto run = [=](const work::Unit&, const Lease&, const std::string&,
                         const std::stop_token& stop) {
      return work::Outcome{
          {WriteFound(coverages, keys.subspan(first, end - first), folder->path(), stop)}};
    };
    pieces.push_back({.unit = [] { return work::Unit(); }, .run = run});
  }
  std::vector<std::string> paths;
  int64_t rows = 0;
  for (const work::WrittenFile& file : executor.Run(std::move(pieces)).files) {
    paths.push_back(file.path);
    rows += file.rows;
  }
  // Its copy of the folder keeps the files.
  const auto select = [stored, folder, paths, rows](scan::Reader& reader) {
    return SelectFound(reader, stored, paths, rows);
  };
  return {select, rows};
}

}  // namespace freshet::table::index
