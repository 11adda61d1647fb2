// Records gather in memory, by partition, and are then appended to their files. So any number of
// partitions needs neither a sort nor many open files, and the rows keep their order.

#include "work/csv_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "engine/database.h"
#include "scan/open_source.h"
#include "scan/text/csv_writer.h"
#include "storage/files.h"

namespace freshet::work {
namespace {

using engine::ColumnView;
using scan::text::CsvWriter;

constexpr int64_t kBufferBytes = 4 << 20;

void AppendTo(const std::string& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  int error = file < 0 ? errno : 0;
  while (error == 0 && !bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) error = errno;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  if (file >= 0 && close(file) != 0 && error == 0) error = errno;
  if (error != 0) FailSystemCall(error, "write " + path);
}

class CsvFiles {
 public:
  explicit CsvFiles(const CsvOutput& output)
      : output_(output), writer_(output.format, output.columns.size() == 1) {}
  CsvFiles(const CsvFiles&) = delete;
  CsvFiles& operator=(const CsvFiles&) = delete;
  ~CsvFiles() { RemoveFiles(files_); }

  // Takes the fields, and then the partition's values.
  void Add(std::span<const ColumnView> columns, size_t row) {
    key_.clear();
    for (const ColumnView& column : columns.subspan(output_.columns.size())) {
      key_.push_back(column.Read(row));
    }
    Pending& pending = Open(key_);
    const size_t before = pending.text.size();
    for (size_t i = 0; i < output_.columns.size(); ++i) {
      AddField(i, columns[i].IsNull(row) ? std::nullopt : std::optional(columns[i].Bytes(row)),
               pending.text);
    }
    WrittenFile& file = files_[pending.file];
    ++file.rows;
    buffered_ += static_cast<int64_t>(pending.text.size() - before);
    if (file.bytes + std::ssize(pending.text) >= output_.target_file_bytes) {
      Flush(pending);
      // Compression would otherwise fill the last bytes with ever smaller archives.
      if (file.bytes >= output_.target_file_bytes / 10 * 9) pending_.erase(key_);
    }
    if (buffered_ >= kBufferBytes) FlushAll();
  }

  std::vector<WrittenFile> Finish() {
    if (files_.empty() && output_.partition_by.empty()) Append(Open({}));
    FlushAll();
    return std::exchange(files_, {});
  }

 private:
  struct Pending {
    size_t file = 0;
    std::string text;
  };

  Pending& Open(const Row& partition) {
    const auto [found, is_new] = pending_.try_emplace(partition, files_.size());
    if (is_new) {
      files_.push_back(
          {.path = storage::Child(output_.folder, RandomUuid()), .partition = partition});
      for (size_t i = 0; output_.has_header && i < output_.columns.size(); ++i) {
        AddField(i, output_.columns[i].name, found->second.text);
      }
      buffered_ += std::ssize(found->second.text);
    }
    return found->second;
  }

  void AddField(size_t index, std::optional<std::string_view> value, std::string& text) const {
    if (!value) {
      text += CsvWriter::kNull;
    } else if (!writer_.Append(*value, text)) {
      Fail(ErrorKind::kInvalid,
           "The column `{}` has a value that CSV cannot hold without quotes, such as one with a "
           "separator or a line break in it. Set csv.enclose",
           output_.columns[index].name);
    }
    const bool is_last = index + 1 == output_.columns.size();
    text += is_last ? output_.format.row_delimiter : output_.format.column_separator;
  }

  void Append(Pending& pending) {
    const std::string bytes = scan::text::Compress(pending.text, output_.compression);
    AppendTo(files_[pending.file].path, bytes);
    files_[pending.file].bytes += std::ssize(bytes);
    buffered_ -= std::ssize(pending.text);
    std::string().swap(pending.text);
  }

  void Flush(Pending& pending) {
    if (!pending.text.empty()) Append(pending);
  }

  void FlushAll() {
    for (auto& [partition, pending] : pending_) Flush(pending);
  }

  const CsvOutput& output_;
  CsvWriter writer_;
  std::vector<WrittenFile> files_;
  std::map<Row, Pending> pending_;  // By partition.
  int64_t buffered_ = 0;
  Row key_;
};

}  // namespace

Outcome WriteCsv(const engine::Query& query, const CsvOutput& output, const Lease& lease,
                 const std::string& scratch, const std::stop_token& stop) {
  std::string terms = Join(output.columns, ", ", [](const auto& column) { return column.sql; });
  for (const std::string& term : output.partition_by) terms += ", " + term;
  CsvFiles files(output);
  engine::Database database(lease, storage::Child(scratch, "spill"), stop, 3 * kBufferBytes);
  database.Prepare(query, scan::kReaders);
  database.Drain(Format("SELECT {} FROM ({})", terms, query.select), /*in_order=*/true,
                 [&](std::span<const ColumnView> columns, size_t rows) {
                   for (size_t row = 0; row < rows; ++row) files.Add(columns, row);
                 });
  return {.files = files.Finish(), .notes = database.TakeNotes()};
}

}  // namespace freshet::work
