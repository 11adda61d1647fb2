#include "scan/text/text_source.h"

#include <algorithm>
#include <atomic>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/text/byte_stream.h"
#include "scan/text/description.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/waiting.h"

namespace freshet::scan::text {
namespace {

constexpr int64_t kUsualCompression = 10;

Type TypeOf(const TextColumn& column) {
  using enum TextColumn::Kind;
  if (column.kind == kValue) return column.type;
  if (column.kind == kIsPresent) return kBoolean;
  return column.kind == kFile || column.kind == kLine || column.kind == kOffset ? kBigInt
                                                                                : kVarchar;
}

}  // namespace

TextSource::TextSource(TextInput input) : input_(std::move(input)) {
  if (const auto* csv = std::get_if<CsvFormat>(&input_.format)) Validate(*csv);
}

int TextSource::Add(std::string column_name, TextColumn column) {
  columns.push_back({std::move(column_name), TypeOf(column)});
  shown_.push_back(column);
  return static_cast<int>(shown_.size() - 1);
}

std::string TextSource::Read(Reader& reader, const plan::Node& scan, int64_t& bytes) const {
  bytes += TextBytes(input_.paths);
  std::vector<TextColumn> wanted;
  std::string terms = "1";
  for (const int column : scan.As<plan::Scan>()->source_columns) {
    terms += Format(", t{} AS {}", wanted.size(), plan::ColumnName(scan.columns[wanted.size()].id));
    wanted.push_back(shown_[column]);
  }
  if (wanted.empty()) wanted.push_back({TextColumn::Kind::kLine});
  return Format("SELECT {} FROM ({})", terms, ReadText(reader.query(), input_, wanted));
}

int64_t TextBytes(const std::vector<std::string>& paths) {
  constexpr size_t kRemoteFilesAtOnce = 16;
  const size_t width = std::ranges::any_of(paths, storage::IsRemote) ? kRemoteFilesAtOnce : 1;
  std::atomic<int64_t> bytes = 0;
  storage::InParallel(paths.size(), width, [&](size_t i) {
    const bool is_compressed = DetectCompression(paths[i]) != Compression::kNone;
    bytes += storage::InputFile::Open(paths[i])->size() * (is_compressed ? kUsualCompression : 1);
  });
  return bytes;
}

std::string ReadText(engine::Query& query, const TextInput& input,
                     const std::vector<TextColumn>& columns) {
  query.sources.push_back(PrintDescription({input, columns}));
  size_t index = 0;
  return Format("SELECT * FROM freshet_rows({}, NULL::STRUCT({}))", query.sources.size() - 1,
                Join(columns, ", ", [&](const TextColumn& column) {
                  return Format("t{} {}", index++, plan::PrintType(TypeOf(column)));
                }));
}

}  // namespace freshet::scan::text
