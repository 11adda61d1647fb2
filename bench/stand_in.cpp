// Takes the place of `freshet unit` on the workers of `./dev bench coordinator`. It decodes each
// unit, reads no rows, and reports what the unit would have written if two source rows made a group
// and keys were spread evenly. It knows only the units of a keyed merge that finds no stored rows.
//
// Its files hold text. A temporary one has its Rows, and a table's the source files of its unit.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "base/uuid_seed.h"
#include "scan/batch.h"
#include "storage/files.h"
#include "work/remote/frames.h"
#include "work/remote/unit_files.h"
#include "work/remote/wire.h"
#include "work/remote/worker.h"

namespace freshet::work {
namespace {

constexpr double kRowsPerGroup = 2;

// As in the rollup.
constexpr int64_t kTemporaryRowBytes = 24;
constexpr int64_t kTableRowBytes = 45;
constexpr int64_t kRowGroupRows = 120'000;
constexpr size_t kBoundBytes = 16;

// Smaller files would be compacted, and so read.
constexpr int64_t kLeastTableFileBytes = 32 << 20;

using Range = std::pair<int64_t, int64_t>;  // Inclusive.
constexpr Range kAllKeys = {INT64_MIN, INT64_MAX};
constexpr Range kNoKeys = {INT64_MAX, INT64_MIN};

double Width(Range range) { return static_cast<double>(Int128{range.second} - range.first + 1); }

struct Rows {
  void Keep(const std::string& key, Range wanted) {
    Range& range = keys.at(key);
    const Range kept = {std::max(range.first, wanted.first), std::min(range.second, wanted.second)};
    count = kept.first > kept.second ? 0 : count * Width(kept) / Width(range);
    range = kept;
  }

  void Add(const Rows& other) {
    if (other.count == 0) return;
    count += other.count;
    for (auto& [key, range] : keys) {
      const Range& more = other.keys.at(key);
      range = {std::min(range.first, more.first), std::max(range.second, more.second)};
    }
  }

  double count = 0;
  std::map<std::string, Range> keys = {{"hi", kNoKeys}, {"row_id", kNoKeys}};
};

Rows LoadRows(const std::string& path) {
  std::ifstream in(path);
  Rows rows;
  in >> rows.count;
  for (auto& [key, range] : rows.keys) in >> range.first >> range.second;
  if (!in) Fail(ErrorKind::kMissingFile, "The stand-in cannot read {}", path);
  return rows;
}

std::string SaveText(const std::string& folder, const std::string& text) {
  std::filesystem::create_directories(storage::Canonical(folder));
  const std::string location = storage::Child(folder, RandomUuid() + ".parquet");
  if (!(std::ofstream(storage::Canonical(location)) << text << std::flush)) {
    Fail(ErrorKind::kIo, "The stand-in cannot write {}", location);
  }
  return location;
}

// The number between the last `before` and the next `after`.
int64_t NumberIn(std::string_view sql, std::string_view before, std::string_view after) {
  sql = sql.substr(0, sql.find(after));
  const size_t start = sql.rfind(before);
  const auto number =
      start == sql.npos ? std::nullopt : ParseInteger(sql.substr(start + before.size()));
  if (!number) Fail(ErrorKind::kUnsupported, "The stand-in finds no number before '{}'", after);
  return *number;
}

Rows Summarize(const engine::Query& query, int64_t files) {
  const int64_t first_id = NumberIn(query.select, "SELECT *, (", " + file_index * ");
  return {
      static_cast<double>(query.input_rows) / kRowsPerGroup,
      {{"hi", kAllKeys}, {"row_id", {first_id, first_id + (files << scan::kPositionBits) - 1}}}};
}

Rows ReadTemporary(std::string_view sql, const std::vector<std::string>& paths) {
  std::map<std::string, Range> wanted;
  for (const auto& [key, range] : Rows().keys) {
    const size_t start = sql.find(Format(" {} BETWEEN '", key));
    if (start == sql.npos) continue;
    const std::string_view rest = sql.substr(start);
    wanted[key] = {NumberIn(rest, "'", "'::"),
                   NumberIn(rest.substr(rest.find(" AND ")), "'", "'::")};
  }
  Rows all;
  for (const std::string& path : paths) {
    Rows rows = LoadRows(path);
    for (const auto& [key, range] : wanted) rows.Keep(key, range);
    all.Add(rows);
  }
  return all;
}

WrittenFile Write(const ExchangeOutput& output, const Rows& rows) {
  std::string text = Format("{}", rows.count);
  for (const auto& [key, range] : rows.keys) text += Format(" {} {}", range.first, range.second);
  const int64_t count = std::llround(rows.count);
  WrittenFile file{SaveText(output.folder, text), count, count * kTemporaryRowBytes};
  file.null_columns = {"stored_id", "stale_id"};
  if (count > 0) file.bounds = rows.keys;
  return file;
}

WrittenFile Write(const TableOutput& output, const Rows& rows,
                  const std::vector<std::string>& sources) {
  const int64_t count = std::llround(rows.count);
  WrittenFile file{SaveText(output.folder, Join(sources, "\n")), count,
                   std::max(count * kTableRowBytes, kLeastTableFileBytes)};
  file.partition = output.partition;
  for (const OutputColumn& column : output.columns) {
    iceberg::ColumnStats& stats = file.columns.emplace_back(column.field.id, count, 0);
    stats.size_bytes = file.bytes / std::ssize(output.columns);
    const Type type = iceberg::SqlType(column.field).value();
    const size_t width = type == kVarchar ? kBoundBytes : type == kBigInt ? 8 : 4;
    stats.lower_bound = std::string(width, '0');
    stats.upper_bound = std::string(width, 'z');
  }
  for (int64_t row = 0; row < count; row += kRowGroupRows) {
    file.row_group_offsets.push_back(4 + row * kTableRowBytes);
  }
  return file;
}

WrittenFile Pretend(const Assignment& assignment) {
  const Unit& unit = assignment.unit;
  const std::string job_folder =
      std::filesystem::path(storage::Canonical(assignment.marker)).parent_path();
  std::vector<std::string> temporary, sources;
  for (std::string& path : FilesOf(unit).parquet) {
    (path.starts_with(job_folder) ? temporary : sources).push_back(std::move(path));
  }
  const Rows rows = temporary.empty() ? Summarize(unit.query, std::ssize(sources))
                                      : ReadTemporary(unit.query.select, temporary);
  if (const auto* exchange = std::get_if<ExchangeOutput>(&unit.output))
    return Write(*exchange, rows);
  const auto* table = std::get_if<TableOutput>(&unit.output);
  if (table && table->partition_by.empty()) return Write(*table, rows, sources);
  Fail(ErrorKind::kUnsupported, "The stand-in does not know the output of {}",
       unit.query.select.substr(0, 200));
}

AttemptEnd Answer(const std::string& credentials, const std::string& bytes) {
  try {
    const ReceivedTask task = DecodeTask(credentials, bytes);
    SetUuidSeed(task.surroundings.uuid_seed);
    return {.outcome = {.files = {Pretend(task.assignment)}}};
  } catch (const Error& error) {
    return {.kind = AttemptEnd::Kind::kFailed, .error = error};
  }
}

void Serve() {
  WriteFrame(STDOUT_FILENO, kHelloFrame, WireVersion());
  std::string credentials;
  while (std::optional<Frame> frame = ReadFrame(STDIN_FILENO)) {
    if (frame->kind == kCredentialsFrame) credentials = frame->payload;
    if (frame->kind != kTaskFrame) continue;
    WriteFrame(STDOUT_FILENO, kProgressFrame, EncodeProgress({}));
    WriteFrame(STDOUT_FILENO, kReportFrame, EncodeEnd(Answer(credentials, frame->payload)));
  }
}

}  // namespace
}  // namespace freshet::work

// NOLINTNEXTLINE(bugprone-exception-escape): the worker reports how its program ended
int main() { freshet::work::Serve(); }
