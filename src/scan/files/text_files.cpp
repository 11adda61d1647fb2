#include "scan/files/text_files.h"

#include <set>

#include "base/format.h"
#include "plan/printer.h"
#include "scan/terms.h"

namespace freshet::scan::files {
namespace {

using Kind = text::TextColumn::Kind;

// The rows whose column after `line` has no problem. The LIMIT keeps the query's own filters from
// dropping a bad record before it is noted.
std::string SoundRows(const std::string& rows, const std::vector<std::string>& paths,
                      size_t first_file, size_t line, int category) {
  std::vector<std::string> quoted;
  quoted.reserve(paths.size());
  for (const std::string& path : paths) quoted.push_back(plan::QuoteString(path));
  return Format(
      "SELECT * FROM ({0}) WHERE CASE WHEN t{1} IS NULL THEN true ELSE NOT freshet_note({2}, "
      "((file_index + {6}) << 40) + t{3}, concat('Line ', t{3}, ' of ', {4}, ': ', t{1})) END "
      "LIMIT {5}",
      rows, line + 1, category, line, PerFile(quoted, "file_index"), int64_t{1} << 60, first_file);
}

}  // namespace

TextFiles::TextFiles(FileSet files, text::TextFormat format, const Sampling& sampling,
                     int64_t max_record_bytes)
    : FilesSource(std::move(files)),
      input_{.paths = files_.paths,
             .format = std::move(format),
             .time_zone = files_.time_zone,
             .max_record_bytes = max_record_bytes,
             .is_sampled = true} {
  columns = SampleColumns(input_, sampling);
  for (size_t i = 0; i < columns.size(); ++i) {
    input_.fields.push_back({columns[i].name});
    shown_.emplace(i, text::TextColumn{Kind::kValue, i, columns[i].type, /*is_detected=*/true});
  }
  AddPathColumns();
  input_.paths.clear();  // Each reading names its own.
}

std::optional<int> TextFiles::Add(int column, Kind kind, Type type) {
  if (!shown_.contains(column)) return std::nullopt;
  const auto index = static_cast<int>(columns.size());
  columns.push_back({columns[column].name, kind == Kind::kValue ? type : kVarchar});
  shown_[index] = {kind, shown_.at(column).field, type};
  return index;
}

std::string TextFiles::ReadOwn(Reader& reader, const std::vector<int>& wanted, Range range,
                               int64_t& bytes) const {
  text::TextInput input = input_;
  input.paths.assign_range(std::span(files_.paths).subspan(range.begin, range.end - range.begin));
  bytes += text::TextBytes(input.paths);
  std::vector<text::TextColumn> shown;
  std::set<size_t> fields;
  for (const int column : wanted) fields.insert(shown.emplace_back(shown_.at(column)).field);
  shown.push_back({Kind::kFile});
  const std::optional<int> notes = reader.bad_record_notes;
  if (notes) shown.insert(shown.end(), {{Kind::kLine}, {Kind::kProblem}});

  input.stops_at_problem = !notes;
  // A query that takes all columns must not lose a key that came too late for the sample.
  input.refuses_other_keys = fields.size() == input.fields.size();
  const std::string rows = Format("SELECT *, t{} AS file_index FROM ({})", wanted.size(),
                                  ReadText(reader.query(), input, shown));
  return notes ? SoundRows(rows, input.paths, range.begin, wanted.size() + 1, *notes) : rows;
}

}  // namespace freshet::scan::files
