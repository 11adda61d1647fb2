#include "table/dictionary/encoding.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/fault.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/sources.h"
#include "table/definition/rules.h"
#include "table/printed_scan.h"
#include "table/slices.h"
#include "table/write/committer.h"
#include "table/write/conflicts.h"
#include "table/write/query_piece.h"
#include "table/write/removal.h"
#include "table/write/staging.h"

namespace freshet::table {
namespace {

using scan::FieldName;

// The key's columns, then the id.
std::vector<ColumnRules> PairColumns(const iceberg::TableMetadata& dictionary) {
  const Rules rules = ReadRules(dictionary);
  std::vector<ColumnRules> columns;
  columns.reserve(rules.key.size() + 1);
  for (const int field : rules.key) {
    columns.push_back(*std::ranges::find(rules.columns, field, [](auto& c) { return c.field.id; }));
  }
  Ensure(rules.AutoIncrement() != nullptr, "a dictionary that encodes has ids");
  columns.push_back(*rules.AutoIncrement());
  return columns;
}

std::string NameOf(const ColumnRules& column) { return FieldName(column.field.id); }

std::string ReadPairs(scan::Reader& reader, const iceberg::TableMetadata& dictionary,
                      std::span<const ColumnRules> columns, const scan::Batch& batch) {
  std::vector<iceberg::Field> fields;
  fields.reserve(columns.size());
  for (const ColumnRules& column : columns) fields.push_back(column.field);
  return Format("SELECT {} FROM ({})", Join(columns, ", ", NameOf),
                reader.Read(dictionary, fields, batch));
}

}  // namespace

// Keys and ids are named and typed as the dictionary stores them.
class Encoding::Encoder {
 public:
  Encoder(const catalog::Table& dictionary, const Keys& keys, work::Executor& executor)
      : columns_(PairColumns(*dictionary.metadata)),
        key_(std::span(columns_).first(columns_.size() - 1)),
        key_list_(Join(key_, ", ", NameOf)),
        keys_(keys),
        executor_(executor),
        sorted_(executor) {}

  // Keys that would take several slices are gone through once, before any lock is taken.
  void SortManyKeys() {
    if (CountSlices(keys_.most_rows, executor_) == 1) return;
    const auto sort = [this](const Slice& slice) {
      scan::Reader reader;
      return sorted_.Write(reader.Finish(WithHash(Distinct(reader, slice)) + " ORDER BY hi"));
    };
    std::vector<work::Piece> pieces = PiecesOf({Slice()}, sort);
    pieces.front().is_large = true;
    sorted_.Finish(executor_.Run(std::move(pieces)));
  }

  // Gives each key its id or NULL, and `is_new`, which is true or NULL.
  void Find(const iceberg::TableMetadata& dictionary, Exchange& found) const {
    const std::vector<scan::Input> files =
        scan::AsInputs(LiveTasks(dictionary, {.stop = executor_.stop()}));
    const int64_t stored_rows = scan::Batch::All(files).Rows();
    const int64_t key_rows = sorted_.empty() ? keys_.most_rows : sorted_.Rows();
    const int64_t slices = CountSlices(std::min(key_rows, stored_rows), executor_);
    const auto read = [&](scan::Reader& reader, const scan::Batch& batch) {
      return WithHash(ReadPairs(reader, dictionary, columns_, batch));
    };
    const SlicedRows stored(files, read, slices, executor_);
    const auto find = [&](const Slice& slice) {
      scan::Reader reader;
      const std::string wanted =
          sorted_.empty() ? Distinct(reader, slice) : slice.Restrict(sorted_.Select());
      const std::string known = stored.Read(reader, slice);
      reader.AddSetup(engine::kKeepJoinOrder);
      return found.Write(reader.Finish(Match(wanted, known, stored_rows < key_rows)));
    };
    std::vector<work::Piece> pieces = PiecesOf(Slice().Cut(slices), find);
    pieces.front().is_large =
        slices == 1 && stored_rows + key_rows > executor_.rows_per_unit() / 16;
    found.Finish(executor_.Run(std::move(pieces)));
  }

  // Writes the rows of the new keys, which get the next ids.
  Append WriteNew(const catalog::Table& dictionary, const Exchange& found, Tables& tables) const {
    const std::string unseen = found.Select() + " WHERE is_new";
    const auto count_them = [&](scan::Reader&) {
      return Format("SELECT count(*) FROM ({})", unseen);
    };
    const int64_t count = std::get<int64_t>(Collect(executor_, count_them).at(0).at(0));
    const int64_t first = tables.committer_->ids().Take(*dictionary.metadata, count, 0);
    const StagingOptions options{.environment = {.now = NowMicros()},
                                 .has_new_keys = true,
                                 .dictionaries = {.tables = &tables, .may_add_keys = false}};
    try {
      return std::get<Append>(
          Stage(*dictionary.metadata, Numbered(unseen, count, first), options, executor_).change);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      Fail(error.kind(), "dict_encode cannot add a key to the dictionary {}.{}. {}",
           dictionary.database, dictionary.name, error.what());
    }
  }

 private:
  std::string WithHash(const std::string& rows) const {
    return Format("SELECT *, freshet_fingerprint(0, {}).hi AS hi FROM ({})", key_list_, rows);
  }

  std::string Distinct(scan::Reader& reader, const Slice& slice) const {
    std::vector<std::string> items, tests;
    for (size_t i = 0; i < key_.size(); ++i) {
      items.push_back(Format("CAST(v{} AS {}) AS {}", i,
                             plan::PrintType(scan::ReadType(key_[i].field)), NameOf(key_[i])));
      tests.push_back(Format("v{} IS NOT NULL", i));
    }
    const std::string given = Format("SELECT {} FROM ({}) WHERE {}", Join(items, ", "),
                                     keys_.select(reader), Join(tests, " AND "));
    return Format("SELECT DISTINCT {} FROM ({})", key_list_, slice.Restrict(WithHash(given)));
  }

  // The right side of a join is the one held in memory.
  std::string Match(const std::string& wanted, const std::string& known, bool hold_known) const {
    const auto each = [&](std::string_view separator, auto print) {
      return Join(key_, separator, [&](const ColumnRules& key) { return print(NameOf(key)); });
    };
    return Format(
        "SELECT {0}, k.{1}, CASE WHEN k.{1} IS NULL THEN true END AS is_new FROM {2} ON {3}",
        each(", ", [](const std::string& key) { return "w." + key; }), NameOf(columns_.back()),
        hold_known ? Format("({}) w LEFT JOIN ({}) k", wanted, known)
                   : Format("({}) k RIGHT JOIN ({}) w", known, wanted),
        each(" AND ", [](const std::string& key) { return Format("w.{0} = k.{0}", key); }));
  }

  Feed Numbered(const std::string& unseen, int64_t count, int64_t first_id) const {
    std::vector<plan::Column> columns;
    std::vector<int> fields;
    std::vector<std::string> items;
    for (const ColumnRules& column : columns_) {
      const std::string value =
          column.auto_increment
              ? Format("'{}'::BIGINT + (row_number() OVER (ORDER BY {}) - 1)", first_id, key_list_)
              : NameOf(column);
      fields.push_back(column.field.id);
      columns.push_back({static_cast<int>(fields.size()), column.field.name, column.type});
      items.push_back(Format("CAST({} AS {}) AS {}", value, plan::PrintType(column.type),
                             plan::ColumnName(columns.back().id)));
    }
    const auto print = [select = Format("SELECT {} FROM ({})", Join(items, ", "), unseen)](
                           scan::Reader&) { return select; };
    Feed feed =
        FeedOf(PrintedScan(columns, count * kBytesPerKey, print), columns.back().id + 1, fields);
    feed.sequence = plan::MakeColumn(columns.back());
    return feed;
  }

  const std::vector<ColumnRules> columns_;
  const std::span<const ColumnRules> key_;
  const std::string key_list_;
  const Keys& keys_;
  work::Executor& executor_;
  Exchange sorted_;  // The distinct keys with `hi`, if there are many.
};

Encoding::Encoding(Tables& tables, const catalog::Table& dictionary, const Keys& keys,
                   work::Executor& executor)
    : found_(executor) {
  Encoder encoder(dictionary, keys, executor);
  encoder.SortManyKeys();

  // Not the row lock, since the caller may hold another table's.
  const TableLock lock = tables.committer_->LockCommits(dictionary, executor.stop());
  version_ = tables.Reload(dictionary);
  CheckSameRules(*dictionary.metadata, *version_->metadata);
  encoder.Find(*version_->metadata, found_);
  if (!found_.MayHave("is_new")) return;

  const std::shared_ptr<void> ids = tables.committer_->ids().Hold(*version_->metadata);
  const Append append = encoder.WriteNew(*version_, found_, tables);
  if (append.files.empty()) return;
  try {
    FaultPoint("dictionary.before_commit", executor.stop());
    version_ = tables.Commit({{version_, {append}}}, executor).front();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) Discard(append);
    throw;
  }
  added_ = NewInputs(append.files);
  FaultPoint("dictionary.after_commit", executor.stop());
}

std::string Encoding::Read(scan::Reader& reader, const plan::Node& scan) const {
  const std::vector<ColumnRules> columns = PairColumns(*version_->metadata);
  const plan::Scan& op = *scan.As<plan::Scan>();
  const auto& source = dynamic_cast<const scan::IcebergSource&>(*op.source);
  std::vector<std::string> items;
  items.reserve(scan.columns.size());
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    items.push_back(
        Format("CAST({} AS {}) AS {}", FieldName(source.fields[op.source_columns[i]].id),
               plan::PrintType(scan.columns[i].type), plan::ColumnName(scan.columns[i].id)));
  }
  return Format("SELECT {} FROM (SELECT {} FROM ({}) WHERE is_new IS NULL UNION ALL {})",
                Join(items, ", "), Join(columns, ", ", NameOf), found_.Select(),
                ReadPairs(reader, *version_->metadata, columns, scan::Batch::All(added_)));
}

}  // namespace freshet::table
