#include "work/remote/unit_files.h"

#include <algorithm>

#include "scan/open_source.h"
#include "storage/files.h"

namespace freshet::work {
namespace {

// Takes a string or a quoted name from the start of `sql`. A doubled quote stands for one.
std::string TakeQuotedText(std::string_view& sql) {
  const char quote = sql.front();
  std::string text;
  while (true) {
    const size_t end = sql.find(quote, 1);
    Ensure(end != std::string_view::npos, "a unit's SQL closes its quotes");
    text += sql.substr(1, end - 1);
    sql.remove_prefix(end + 1);
    if (!sql.starts_with(quote)) return text;
    text += quote;
  }
}

// The inverse of engine::EscapeGlob.
std::string WithoutGlobEscapes(const std::string& pattern) {
  if (storage::IsRemote(pattern)) return pattern;
  std::string path;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const bool is_escape = pattern[i] == '[' && i + 2 < pattern.size();
    path += pattern[is_escape ? i + 1 : i];
    if (is_escape) i += 2;
  }
  return path;
}

// Passes over strings and names, since a user's text may look like a call.
void FindParquetFiles(std::string_view sql, std::vector<std::string>& files) {
  constexpr std::string_view kCall = "read_parquet(";
  while (!sql.empty()) {
    if (sql.front() == '\'' || sql.front() == '"') {
      TakeQuotedText(sql);
    } else if (sql.starts_with(kCall)) {
      sql.remove_prefix(kCall.size());
      Ensure(sql.starts_with('['), "a unit's SQL names files by engine::FileList");
      for (sql.remove_prefix(1); sql.starts_with('\'');) {
        files.push_back(WithoutGlobEscapes(TakeQuotedText(sql)));
        if (sql.starts_with(", ")) sql.remove_prefix(2);
      }
    } else {
      sql.remove_prefix(1);
    }
  }
}

void MakeCanonicalSet(std::vector<std::string>& locations) {
  for (std::string& location : locations) location = storage::Canonical(location);
  std::ranges::sort(locations);
  locations.erase(std::ranges::unique(locations).begin(), locations.end());
}

}  // namespace

std::vector<std::string> UnitFiles::All() const {
  std::vector<std::string> all = parquet;
  all.append_range(others);
  if (!folder.empty()) all.push_back(folder);
  return all;
}

UnitFiles FilesOf(const Unit& unit) {
  UnitFiles files;
  for (const std::string& statement : unit.query.setup) FindParquetFiles(statement, files.parquet);
  FindParquetFiles(unit.query.select, files.parquet);
  for (const engine::PositionDeletes& deletes : unit.query.deletes) {
    for (const auto& file : deletes.files) files.parquet.push_back(file.location);
  }
  for (const std::string& source : unit.query.sources) {
    files.others.append_range(scan::FilesOfSource(source));
  }
  MakeCanonicalSet(files.parquet);
  MakeCanonicalSet(files.others);
  std::visit(
      [&]<typename Output>(const Output& output) {
        if constexpr (!std::is_same_v<Output, RowsOutput>) {
          files.folder = storage::Canonical(output.folder);
        }
      },
      unit.output);
  return files;
}

}  // namespace freshet::work
