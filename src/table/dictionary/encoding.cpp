#include "table/dictionary/encoding.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/fault.h"
#include "base/profile.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/sources.h"
#include "table/definition/rules.h"
#include "table/dictionary/cached_ids.h"
#include "table/numbering.h"
#include "table/printed_scan.h"
#include "table/spread/leaves.h"
#include "table/stored_lookup.h"
#include "table/write/committer.h"
#include "table/write/conflicts.h"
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

std::vector<iceberg::Field> FieldsOfPairs(std::span<const ColumnRules> columns) {
  std::vector<iceberg::Field> fields;
  fields.reserve(columns.size());
  for (const ColumnRules& column : columns) fields.push_back(column.field);
  return fields;
}

int StoredFieldOf(const plan::Node& scan, size_t column) {
  const plan::Scan& op = *scan.As<plan::Scan>();
  return dynamic_cast<const scan::IcebergSource&>(*op.source).fields[op.source_columns[column]].id;
}

// A column of the Scan, as an item of a SELECT.
std::string AsColumnOf(const plan::Node& scan, size_t column, const std::string& term) {
  return Format("CAST({} AS {}) AS {}", term, plan::PrintType(scan.columns[column].type),
                plan::ColumnName(scan.columns[column].id));
}

std::string ReadPairs(scan::Reader& reader, const iceberg::TableMetadata& dictionary,
                      std::span<const ColumnRules> columns, const scan::Batch& batch) {
  return Format("SELECT {} FROM ({})", Join(columns, ", ", NameOf),
                reader.Read(dictionary, FieldsOfPairs(columns), batch));
}

// What the batch has before that file of its list, and the rest. Either may have no inputs.
std::pair<scan::Batch, scan::Batch> CutAtFile(const scan::Batch& batch, int64_t file) {
  const int64_t count = std::clamp<int64_t>(file - batch.first_file(), 0, std::ssize(batch.inputs));
  if (count == 0) return {{}, batch};
  if (count == std::ssize(batch.inputs)) return {batch, {}};
  const int64_t middle = file << scan::kPositionBits;
  return {{batch.inputs.first(count), batch.begin, middle},
          {batch.inputs.subspan(count), middle, batch.end}};
}

void PlaceEncoding(const iceberg::TableMetadata& dictionary, const Keys& keys,
                   work::Executor& executor) {
  if (!executor.has_cluster() || !executor.IsShared(dictionary.location)) return;
  const iceberg::Snapshot* snapshot = dictionary.CurrentSnapshot();
  const int64_t stored = snapshot ? snapshot->Counter("total-records").value_or(0) : 0;
  executor.Place((std::min(keys.most_rows, INT64_MAX / 2 / kBytesPerKey) + stored) * kBytesPerKey);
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
        executor_(executor) {}

  // Keys that would take several slices are gone through once, before any lock is taken. So are
  // all on a cluster.
  void GatherKeys() {
    const int64_t slices = CountSlices(keys_.most_rows, executor_);
    if (executor_.is_spread() && keys_.read && !keys_.inputs.empty()) {
      const auto distinct = [this](scan::Reader& reader, const scan::Batch& batch) {
        return WithHash(Distinct(keys_.read(reader, batch), {}));
      };
      gathered_ =
          Gather(executor_.Batches(keys_.inputs), distinct, LayoutForSlices(slices), executor_);
      repeats_keys_ = true;
    } else if (slices > 1 || executor_.is_spread()) {
      Exchange& sorted = gathered_.emplace(executor_, ExchangeLayout{.order = {"hi"}});
      const auto sort = [&](const Slice& slice) {
        scan::Reader reader;
        return sorted.Write(reader.Finish(WithHash(Distinct(keys_.select(reader), slice))));
      };
      std::vector<work::Piece> pieces = PiecesOf({Slice()}, sort);
      pieces.front().is_large = keys_.most_rows >= executor_.rows_per_unit() / 2;
      sorted.Finish(executor_.Run(std::move(pieces)));
    }
  }

  // Null if they do not fit. Nor is it worth it for many keys, whose work needs all the memory.
  std::shared_ptr<const CachedIds> Cached(const iceberg::TableMetadata& dictionary) const {
    if (gathered_) return nullptr;
    return CachedIds::Of(dictionary, FieldsOfPairs(columns_), LiveFiles(dictionary), executor_);
  }

  // The same as Find, or just the keys that are new.
  Exchange FindCached(const CachedIds& cached, bool only_new) const {
    const ProfileStep step("Find keys in the cache");
    std::vector<std::string> key(key_.size()), given;
    std::ranges::transform(key_, key.begin(), NameOf);
    while (given.size() < key.size()) given.push_back(Format("v{}", given.size()));
    Exchange found(executor_);
    const auto find = [&](const Slice& slice) {
      scan::Reader reader;
      std::string keys = keys_.select(reader);
      if (only_new) keys = Format("SELECT * FROM ({}) WHERE {} IS NULL", keys, cached.IdOf(given));
      return found.Write(reader.Finish(
          Format("SELECT *, CASE WHEN {0} IS NULL THEN true END AS is_new "
                 "FROM (SELECT *, {1} AS {0} FROM ({2}))",
                 NameOf(columns_.back()), only_new ? "NULL::BIGINT" : cached.IdOf(key),
                 Distinct(keys, slice))));
    };
    std::vector<work::Piece> pieces = PiecesOf({Slice()}, find);
    pieces.front().is_large = keys_.most_rows > executor_.rows_per_unit() / 16;
    found.Finish(executor_.Run(std::move(pieces)));
    return found;
  }

  // Gives each key its id or NULL, and `is_new`, which is true or NULL.
  Exchange Find(const iceberg::TableMetadata& dictionary) {
    const std::vector<scan::Input> files = LiveFiles(dictionary);
    const int64_t stored_rows = scan::Batch::All(files).Rows();
    const int64_t key_rows = gathered_ ? gathered_->Rows() : keys_.most_rows;
    const StoredLookup lookup(files, key_rows, executor_);
    const int64_t slices = executor_.is_spread()
                               ? lookup.CountSlices()
                               : CountSlices(std::min(key_rows, stored_rows), executor_);
    if (gathered_) gathered_ = gathered_->BySlices(slices, executor_);
    const auto read = [&](scan::Reader& reader, const scan::Batch& batch) {
      return WithHash(ReadPairs(reader, dictionary, columns_, batch));
    };
    const SlicedRows stored = lookup.Read(read, slices, [this] { return gathered_.value(); });
    const bool hold_known = stored.Rows() < key_rows;
    Exchange found(executor_);
    const auto find = [&](const Slice& slice) {
      scan::Reader reader;
      const std::string wanted = Wanted(reader, slice);
      const std::string known = stored.Read(reader, slice);
      reader.AddSetup(engine::kKeepJoinOrder);
      return found.Write(reader.Finish(Match(wanted, known, hold_known)));
    };
    std::vector<work::Piece> pieces = PiecesOf(Slice().Cut(slices), find);
    pieces.front().is_large = !executor_.is_spread() && slices == 1 &&
                              stored_rows + key_rows > executor_.rows_per_unit() / 16;
    found.Finish(executor_.Run(std::move(pieces)));
    return found;
  }

  int64_t CountNew(const Exchange& found) const {
    const auto count_some = [](const std::string& keys) {
      return work::Unit{{.select = Format("SELECT count(is_new) FROM ({})", keys)}};
    };
    int64_t count = 0;
    for (const Row& row : executor_.Run(found.Pieces(executor_, count_some)).rows)
      count += std::get<int64_t>(row[0]);
    return count;
  }

  // Writes the rows of the `count` new keys, which get the next ids.
  Append WriteNew(const catalog::Table& dictionary, const Exchange& found, int64_t count,
                  Tables& tables) const {
    const int64_t first = tables.committer_->ids().Take(*dictionary.metadata, count, 0);
    const StagingOptions options{.environment = {.now = NowMicros()},
                                 .has_new_keys = true,
                                 .dictionaries = {.tables = &tables, .may_add_keys = false}};
    try {
      return std::get<Append>(
          Stage(*dictionary.metadata, Numbered(found, count, first), options, executor_).change);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      Fail(error.kind(), "dict_encode cannot add a key to the dictionary {}.{}. {}",
           dictionary.database, dictionary.name, error.what());
    }
  }

 private:
  std::vector<scan::Input> LiveFiles(const iceberg::TableMetadata& dictionary) const {
    return scan::AsInputs(LiveTasks(dictionary, {.stop = executor_.stop()}));
  }

  std::string WithHash(const std::string& rows) const {
    return Format("SELECT *, freshet_fingerprint(0, {}).hi AS hi FROM ({})", key_list_, rows);
  }

  std::string Wanted(scan::Reader& reader, const Slice& slice) const {
    if (!gathered_) return Distinct(keys_.select(reader), slice);
    const std::string keys = gathered_->Read(reader, slice);
    return repeats_keys_ ? Format("SELECT DISTINCT {} FROM ({})", key_list_, keys) : keys;
  }

  std::string Distinct(const std::string& keys, const Slice& slice) const {
    std::vector<std::string> items, tests;
    for (size_t i = 0; i < key_.size(); ++i) {
      items.push_back(Format("CAST(v{} AS {}) AS {}", i,
                             plan::PrintType(scan::ReadType(key_[i].field)), NameOf(key_[i])));
      tests.push_back(Format("v{} IS NOT NULL", i));
    }
    const std::string given =
        Format("SELECT {} FROM ({}) WHERE {}", Join(items, ", "), keys, Join(tests, " AND "));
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

  Feed Numbered(const Exchange& found, int64_t count, int64_t first_id) const {
    std::vector<plan::Column> columns;
    std::vector<int> fields;
    std::vector<std::string> items;
    for (const ColumnRules& column : columns_) {
      fields.push_back(column.field.id);
      columns.push_back({static_cast<int>(fields.size()), column.field.name, column.type});
      items.push_back(Format("CAST({} AS {}) AS {}",
                             column.auto_increment ? "number" : NameOf(column),
                             plan::PrintType(column.type), plan::ColumnName(columns.back().id)));
    }
    plan::NodePtr rows;
    if (executor_.is_spread() && CountSlices(found.Rows(), executor_) > 1) {
      rows = ScanNumbered(NumberInParts(found, count, first_id), columns, Join(items, ", "));
    } else {
      std::string select = Format(
          "SELECT {} FROM (SELECT *, '{}'::BIGINT + (row_number() OVER (ORDER BY {}) - 1) AS "
          "number FROM ({}) WHERE is_new)",
          Join(items, ", "), first_id, key_list_, found.Select());
      rows = PrintedScan(columns, count * kBytesPerKey, [=](scan::Reader&) { return select; });
    }
    Feed feed = FeedOf(std::move(rows), columns.back().id + 1, fields);
    feed.sequence = plan::MakeColumn(columns.back());
    return feed;
  }

  // The new keys, with their ids as `number`.
  Exchange NumberInParts(const Exchange& found, int64_t count, int64_t first_id) const {
    const std::string rank =
        Format("CASE WHEN is_new THEN create_sort_key({}) END",
               Join(key_, ", ", [](auto& key) { return NameOf(key) + ", 'ASC NULLS LAST'"; }));
    Exchange numbered(executor_);
    const auto write = [&](scan::Reader& reader, const std::string& rows) {
      return numbered.Write(reader.Finish(Format("SELECT {}, number FROM ({})", key_list_, rows)));
    };
    numbered.Finish(executor_.Run(NumberRows(found, rank, count, first_id, executor_, write)));
    return numbered;
  }

  static plan::NodePtr ScanNumbered(const Exchange& numbered, std::vector<plan::Column> columns,
                                    const std::string& items) {
    const auto files = std::make_shared<const std::vector<scan::Input>>(numbered.AsInputs());
    const auto read = [numbered, files, items](scan::Reader&, const scan::Batch& batch) {
      return Format("SELECT {} FROM ({})", items, numbered.SelectInputs(batch));
    };
    return FileScan(std::move(columns), scan::Batch::All(*files), read);
  }

  const std::vector<ColumnRules> columns_;
  const std::span<const ColumnRules> key_;
  const std::string key_list_;
  const Keys& keys_;
  work::Executor& executor_;
  std::optional<Exchange> gathered_;  // The keys with `hi`.
  bool repeats_keys_ = false;         // Whether several of its files may have the same.
};

Encoding::Encoding(Tables& tables, const catalog::Table& dictionary, const Keys& keys,
                   work::Executor& executor) {
  PlaceEncoding(*dictionary.metadata, keys, executor);
  Encoder encoder(dictionary, keys, executor);
  encoder.GatherKeys();

  // Not the row lock, since the caller may hold another table's.
  const TableLock lock = tables.committer_->LockCommits(dictionary, executor.stop());
  version_ = tables.Reload(dictionary);
  CheckSameRules(*dictionary.metadata, *version_->metadata);
  cached_ = encoder.Cached(*version_->metadata);
  // A job that may yet be spread needs its ids in files.
  Find(encoder, keys.needs_leaf || executor.has_cluster());
  if (!found_->MayHave("is_new")) return;
  AddKeys(tables, encoder, executor);
  if (!cached_) return;
  cached_.reset();
  cached_ = encoder.Cached(*version_->metadata);
  if (!cached_) Find(encoder, /*needs_leaf=*/true);
}

void Encoding::Find(Encoder& encoder, bool needs_leaf) {
  found_ = cached_ ? encoder.FindCached(*cached_, !needs_leaf) : encoder.Find(*version_->metadata);
  if (needs_leaf) cached_.reset();
  files_ = std::make_shared<std::vector<scan::Input>>(found_->AsInputs());
  found_files_ = std::ssize(*files_);
}

void Encoding::AddKeys(Tables& tables, const Encoder& encoder, work::Executor& executor) {
  const std::shared_ptr<void> ids = tables.committer_->ids().Hold(*version_->metadata);
  const int64_t count = cached_ ? found_->Rows() : encoder.CountNew(*found_);
  const Append append = encoder.WriteNew(*version_, *found_, count, tables);
  if (append.files.empty()) return;
  try {
    FaultPoint("dictionary.before_commit", executor.stop());
    version_ = tables.Commit({{version_, {append}}}, executor).front();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) Discard(append);
    throw;
  }
  files_->append_range(NewInputs(append.files));
  for (const iceberg::DataFile& file : append.files) added_ += file.record_count;
  FaultPoint("dictionary.after_commit", executor.stop());
}

plan::NodePtr Encoding::Leaf(const plan::Node& scan) const {
  return FileScan(scan.columns, scan::Batch::All(*files_), ReadingOf(scan));
}

BatchSelect Encoding::WithIds(const plan::Node& scan, std::span<const std::string> key,
                              BatchSelect rows) const {
  const std::vector<ColumnRules> columns = PairColumns(*version_->metadata);
  std::string items;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    const size_t part = std::ranges::find(columns, StoredFieldOf(scan, i),
                                          [](const ColumnRules& c) { return c.field.id; }) -
                        columns.begin();
    const std::string term = part < key.size()
                                 ? Format("CASE WHEN key_id IS NOT NULL THEN {} END", key[part])
                                 : "key_id";
    items += ", " + AsColumnOf(scan, i, term);
  }
  return [cached = cached_, id = cached_->IdOf(key), items, rows = std::move(rows)](
             scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT * EXCLUDE (key_id){} FROM (SELECT *, {} AS key_id FROM ({}))", items, id,
                  rows(reader, batch));
  };
}

BatchSelect Encoding::ReadingOf(const plan::Node& scan) const {
  const std::vector<ColumnRules> columns = PairColumns(*version_->metadata);
  std::vector<std::string> items;
  items.reserve(scan.columns.size());
  for (size_t i = 0; i < scan.columns.size(); ++i)
    items.push_back(AsColumnOf(scan, i, FieldName(StoredFieldOf(scan, i))));
  return [=, *this](scan::Reader& reader, const scan::Batch& batch) {
    const auto [known, added] = CutAtFile(batch, found_files_);
    return Format("SELECT {} FROM (SELECT {} FROM ({}) WHERE is_new IS NULL UNION ALL {})",
                  Join(items, ", "), Join(columns, ", ", NameOf), found_->SelectInputs(known),
                  ReadPairs(reader, *version_->metadata, columns, added));
  };
}

}  // namespace freshet::table
