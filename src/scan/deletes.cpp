#include "scan/deletes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "engine/functions/row_masks.h"
#include "iceberg/damage.h"
#include "iceberg/deletion_vector.h"
#include "scan/constants.h"
#include "scan/equality_key.h"
#include "scan/position_cache.h"
#include "scan/remote_reads.h"
#include "scan/terms.h"

namespace freshet::scan {
namespace {

using iceberg::DataFile;
using iceberg::DeleteFiles;

constexpr std::array kSides = {&iceberg::FileChange::before, &iceberg::FileChange::after};

// Fewer rows are read sooner than their changed positions are found.
constexpr int64_t kRowsWorthSkipping = 20'000;

// A mask of so many takes 8 MB at most.
constexpr int64_t kMostRowsCounted = 64 << 20;

// Delete files that one join applies: all those of positions, or all with one equality key.
struct DeleteSet {
  void Add(const iceberg::DataFilePtr& file, size_t side, int64_t input) {
    const auto [entry, is_new] = indexes.try_emplace(file->path, std::ssize(files));
    if (is_new) files.push_back(file);
    applied[side][input].insert(entry->second);
    inputs.insert(input);
  }

  DeleteFiles files;
  std::map<std::string_view, int64_t> indexes;  // Into `files`, by path.
  std::set<int64_t> inputs;                     // Those that any of the files applies to.
  // For each side and input, the indexes of the files that apply.
  std::array<std::map<int64_t, std::set<int64_t>>, kSides.size()> applied;
};

std::vector<NumberedFile> Numbered(const DeleteFiles& deletes) {
  std::vector<NumberedFile> files;
  files.reserve(deletes.size());
  for (const auto& file : deletes) files.push_back({file.get(), std::ssize(files)});
  return files;
}

// Fills one mask for each side of a batch with the ids of the rows that are deleted there.
class Marker {
 public:
  Marker(engine::Query& query, int& masks, const iceberg::TableMetadata& table, const Batch& batch)
      : query_(query), masks_(masks), table_(table), batch_(batch) {}

  Liveness Run() {
    FetchVectorFiles();
    DeleteSet positions;
    std::map<std::vector<int64_t>, DeleteSet> by_key;
    for (size_t side = 0; side < kSides.size(); ++side) {
      std::vector<Row> vectors;
      for (int64_t input = 0; input < std::ssize(batch_.inputs); ++input) {
        const SharedOptional<DeleteFiles>& deletes = batch_.inputs[input].change.*kSides[side];
        if (!deletes) continue;
        for (const iceberg::DataFilePtr& file : *deletes) {
          if (dead_[side] == 0) dead_[side] = ++masks_;
          if (file->content == iceberg::FileContent::kEqualityDeletes) {
            by_key[*file->equality_ids].Add(file, side, input);
          } else if (file->IsDeletionVector()) {
            const std::string location = table_.Locate(file->path);
            vectors.push_back({FirstId(input), File(input).record_count,
                               iceberg::ReadDeletionVector(*file, location), location});
          } else {
            positions.Add(file, side, input);
          }
        }
      }
      if (!vectors.empty()) MarkVectors(side, vectors);
    }
    if (!positions.files.empty()) MarkPositions(positions);
    for (const auto& [ids, deletes] : by_key) MarkEqualRows(ids, deletes);
    return {IsLive(0), IsLive(1), MayChange()};
  }

  int mask_after() const { return dead_[1]; }

 private:
  const DataFile& File(int64_t input) const { return batch_.inputs[input].file(); }
  int64_t FirstId(int64_t input) const { return (batch_.first_file() + input) << kPositionBits; }

  void FetchVectorFiles() const {
    std::set<std::string_view> paths;
    std::vector<storage::ExpectedFile> files;
    for (const Input& input : batch_.inputs) {
      for (const auto side : kSides) {
        if (!(input.change.*side)) continue;
        for (const iceberg::DataFilePtr& file : *(input.change.*side)) {
          if (file->IsDeletionVector() && paths.insert(file->path).second) {
            files.push_back(Expected(table_, *file));
          }
        }
      }
    }
    storage::FetchFooters(files);
  }

  void MarkVectors(size_t side, std::span<const Row> vectors) {
    const std::string rows =
        AddConstants(query_, {{kBigInt, kBigInt, kVarbinary, kVarchar}}, vectors);
    query_.setup.push_back(
        Format("SELECT count(CASE WHEN NOT freshet_mark_bitmap({}, v0, v1, v2) THEN freshet_fail("
               "{}, 'The file ' || v3 || ' is damaged: a deletion vector is no bitmap') END) "
               "FROM ({})",
               dead_[side], static_cast<int>(ErrorKind::kCorrupt), rows));
  }

  void MarkPlainFiles(const DeleteSet& deletes, std::vector<engine::PositionDeletes::File> plain) {
    auto& [files, targets] = query_.deletes.emplace_back(std::move(plain));
    for (size_t side = 0; side < kSides.size(); ++side) {
      for (const auto& [input, indexes] : deletes.applied[side]) {
        for (const int64_t index : indexes) files[index].targets.push_back(targets.size());
        targets.push_back(
            {dead_[side], FirstId(input), File(input).record_count, File(input).path});
      }
    }
  }

  void MarkPositions(const DeleteSet& deletes) {
    if (auto plain = AsPlainFiles(table_, deletes.files)) {
      MarkPlainFiles(deletes, std::move(*plain));
      return;
    }
    std::vector<Row> targets;
    targets.reserve(deletes.inputs.size());
    for (const int64_t input : deletes.inputs) {
      targets.push_back({File(input).path, FirstId(input), File(input).record_count});
    }
    const std::string positions = ReadPositions(query_, table_, deletes.files);
    MarkMatches(deletes,
                Format("SELECT v1 + pos AS row_id, file_index FROM ({}) JOIN ({}) "
                       "ON file_path = v0 WHERE pos >= 0 AND pos < v2",
                       positions, AddConstants(query_, {{kVarchar, kBigInt, kBigInt}}, targets)));
  }

  void MarkEqualRows(std::span<const int64_t> ids, const DeleteSet& deletes) {
    const EqualityKey key = iceberg::NamingFile("file", table_.Locate(deletes.files[0]->path),
                                                [&] { return FindEqualityKey(table_, ids); });
    std::vector<NumberedFile> files;
    files.reserve(deletes.inputs.size());
    for (const int64_t input : deletes.inputs) files.push_back({&File(input), input});
    std::string parts;
    std::vector<std::string> conditions;
    for (size_t i = 0; i < key.terms.size(); ++i) {
      parts += Format("{} AS k{}, ", key.terms[i], i);
      conditions.push_back(Format("r.k{0} IS NOT DISTINCT FROM d.k{0}", i));
    }
    const std::string rows = ReadBatchRows(query_, table_, key.data_fields, batch_, files);
    MarkMatches(deletes,
                Format("SELECT row_id, file_index FROM (SELECT {0}row_id FROM ({1})) r "
                       "JOIN (SELECT {0}file_index FROM ({2})) d ON {3}",
                       parts, rows,
                       ReadFileRows(query_, table_, key.delete_fields, Numbered(deletes.files)),
                       Join(conditions, " AND ")));
  }

  // `matches` pairs a `row_id` with the `file_index` of a delete file that names the row. That
  // counts only where the file applies to the row's input: one batch may hold inputs from other
  // partitions, with other sequence numbers, and even from other snapshots.
  void MarkMatches(const DeleteSet& deletes, const std::string& matches) {
    std::vector<std::string> marks;
    for (size_t side = 0; side < kSides.size(); ++side) {
      if (deletes.applied[side].empty()) continue;
      marks.push_back(Format("count(CASE WHEN {} THEN freshet_mark({}, row_id) END)",
                             Applies(deletes, side), dead_[side]));
    }
    query_.setup.push_back(Format("SELECT {} FROM ({})", Join(marks, ", "), matches));
  }

  std::string Applies(const DeleteSet& deletes, size_t side) {
    std::vector<Row> lists;
    size_t pairs = 0;
    for (const auto& [input, indexes] : deletes.applied[side]) {
      lists.push_back(
          {FirstId(input), Join(indexes, ",", [](int64_t i) { return std::to_string(i); })});
      pairs += indexes.size();
    }
    if (pairs == deletes.inputs.size() * deletes.files.size()) return "true";
    // A pair is held like a row id, with the delete file's index in place of a position.
    const int mask = ++masks_;
    query_.setup.push_back(
        Format("SELECT count(freshet_mark({}, v0 + i::BIGINT)) "
               "FROM (SELECT v0, unnest(string_split(v1, ',')) AS i FROM ({}))",
               mask, AddConstants(query_, {{kBigInt, kVarchar}}, lists)));
    return Format("freshet_marked({}, (row_id & {}) + file_index)", mask,
                  -(int64_t{1} << kPositionBits));
  }

  std::string IsLive(size_t side) const {
    std::vector<std::string> present;
    for (const Input& input : batch_.inputs) {
      present.emplace_back(input.change.*kSides[side] ? "true" : "false");
    }
    std::string condition = PerFile(present, "file_index");
    if (dead_[side] == 0) return condition;
    // DuckDB selects by a comparison without branching, and by NOT with a branch for each row.
    return Format("({} AND freshet_marked({}, row_id) = false)", condition, dead_[side]);
  }

  // The bounds skip whole row groups by their footer. Between them, a row group without a marked
  // position is at most read for the query's own filters.
  std::string MayChange() {
    int64_t rows = 0;
    for (const Input& input : batch_.inputs) {
      if (input.change.before && input.change.after) rows += input.file().record_count;
    }
    if (rows < kRowsWorthSkipping) return "";
    const int mask = ++masks_;
    query_.setup.push_back(Format("SELECT freshet_mark_differences({}, {}, {}, {})", mask, dead_[0],
                                  dead_[1], int64_t{1} << kPositionBits));
    return Format(
        "file_row_number BETWEEN freshet_mask_bound({0}, false) AND freshet_mask_bound({0}, true) "
        "AND freshet_marked({0}, file_row_number)",
        mask);
  }

  engine::Query& query_;
  int& masks_;
  const iceberg::TableMetadata& table_;
  const Batch& batch_;
  std::array<int, kSides.size()> dead_{};  // The masks, or 0 for a side without deletes.
};

}  // namespace

Liveness ApplyDeletes(engine::Query& query, int& masks, const iceberg::TableMetadata& table,
                      const Batch& batch) {
  return Marker(query, masks, table, batch).Run();
}

engine::Query ListDeletedPositions(const iceberg::TableMetadata& table, const Batch& batch) {
  engine::Query query;
  int masks = 0;
  Marker marker(query, masks, table, batch);
  marker.Run();
  std::vector<std::string> paths;
  paths.reserve(batch.inputs.size());
  for (const Input& input : batch.inputs) paths.push_back(engine::Quote(input.file().path));
  query.select = Format(
      "SELECT {} AS file_path, row_id & {} AS pos FROM freshet_mask_rows({}) "
      "WHERE row_id >= {} AND row_id < {}",
      PerFile(paths, Format("(row_id >> {}) - {}", kPositionBits, batch.first_file())),
      (int64_t{1} << kPositionBits) - 1, marker.mask_after(), batch.begin, batch.end);
  return query;
}

std::optional<std::vector<int64_t>> CountDeletedRows(const iceberg::TableMetadata& table,
                                                     std::span<const Input> inputs,
                                                     const std::stop_token& stop) {
  const Batch batch = Batch::All(inputs);
  const auto is_position_file = [](const iceberg::DataFilePtr& file) {
    return file->content == iceberg::FileContent::kPositionDeletes && !file->IsDeletionVector();
  };
  const auto has_only_positions = [&](const Input& input) {
    return std::ranges::all_of(*input.change.after, is_position_file);
  };
  if (batch.Rows() > kMostRowsCounted || !std::ranges::all_of(inputs, has_only_positions)) {
    return std::nullopt;
  }
  engine::Query query;
  int used_masks = 0;
  Marker marker(query, used_masks, table, batch);
  marker.Run();
  if (!query.setup.empty()) return std::nullopt;
  engine::RowMasks masks;
  for (const engine::PositionDeletes& deletes : query.deletes) MarkDeletes(deletes, masks, stop);
  std::vector<int64_t> counts;
  counts.reserve(inputs.size());
  for (const Input& input : inputs) {
    counts.push_back(masks.Count(marker.mask_after(), counts.size() << kPositionBits,
                                 input.file().record_count));
  }
  return counts;
}

std::string ReadBatchRows(engine::Query& query, const iceberg::TableMetadata& table,
                          std::span<const iceberg::Field> fields, const Batch& batch,
                          std::span<const NumberedFile> files) {
  const int64_t first_id = batch.first_file() << kPositionBits;
  const RowRange range =
      batch.IsPartOfFile() ? RowRange{batch.begin - first_id, batch.end - first_id} : RowRange{};
  // A sum would be checked for overflow in each row.
  return Format("SELECT *, ({} + file_index * {}) | file_row_number AS row_id FROM ({})", first_id,
                int64_t{1} << kPositionBits, ReadFileRows(query, table, fields, files, range));
}

std::string ReadPositions(engine::Query& query, const iceberg::TableMetadata& table,
                          const DeleteFiles& deletes) {
  const std::array<iceberg::Field, 2> fields = {{
      {iceberg::kDeletePathFieldId, "file_path", {iceberg::FieldKind::kString}, true},
      {iceberg::kDeletePositionFieldId, "pos", {iceberg::FieldKind::kLong}, true},
  }};
  return Format("SELECT {} AS file_path, {} AS pos, file_index FROM ({})", FieldName(fields[0].id),
                FieldName(fields[1].id), ReadFileRows(query, table, fields, Numbered(deletes)));
}

}  // namespace freshet::scan
