#include "view/locator.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/pruning.h"
#include "scan/reader.h"

namespace freshet::view {
namespace {

using table::PartitionSet;

// Each partition needs files of its own, so a key such as a user id is almost surely a mistake.
constexpr size_t kMostPartitions = 100'000;

// Locating a file takes about a kilobyte for a moment.
constexpr size_t kFilesLocatedAtOnce = 50'000;

// Whether the expression is a date or time column, only ever rounded down or converted.
bool NeverDecreases(const plan::Expr& expr) {
  if (!expr.type.IsTemporal()) return false;
  if (expr.kind == plan::ExprKind::kColumn) return true;
  const bool keeps_order = std::ranges::any_of(std::array{"date_trunc", "to_date", "date", "cast"},
                                               [&](auto name) { return IsCall(expr, name); });
  return keeps_order && std::ranges::all_of(expr.args, [](const plan::ExprPtr& arg) {
           return arg->kind == plan::ExprKind::kLiteral || NeverDecreases(*arg);
         });
}

bool IsOrdinaryTime(const std::optional<Value>& value, Type type) {
  if (!value) return false;
  const int64_t days = FloorDivide(std::get<int64_t>(*value), type == kDate ? 1 : kMicrosPerDay);
  return days >= ToDays({1, 1, 1}) && days <= ToDays({9999, 12, 31});
}

struct KeyColumn {
  plan::Column column;
  const iceberg::Field* field;

  bool key_never_decreases = true;  // In every part of the key that uses this column.
};

std::vector<KeyColumn> KeyColumns(const ViewScan& scan) {
  std::vector<KeyColumn> columns;
  const std::vector<int>& sources = scan.node->As<plan::Scan>()->source_columns;
  for (size_t i = 0; scan.key && i < sources.size(); ++i) {
    KeyColumn column{scan.node->columns[i], &scan.source->fields[sources[i]]};
    bool used = false;
    for (const plan::ExprPtr& part : *scan.key) {
      if (!plan::ColumnsUsed(part).contains(column.column.id)) continue;
      used = true;
      column.key_never_decreases &= NeverDecreases(*part);
    }
    if (used) columns.push_back(std::move(column));
  }
  return columns;
}

// Two rows of key columns such that, if their keys agree, every row of the file has that key.
std::optional<std::pair<Row, Row>> Extremes(const scan::IcebergSource& source,
                                            const iceberg::DataFile& file,
                                            const std::vector<KeyColumn>& columns) {
  Row least, greatest;
  for (const KeyColumn& key : columns) {
    if (key.column.type.IsFloating() || key.column.type.IsNested() ||
        key.field->type.kind == iceberg::FieldKind::kTime)
      return std::nullopt;
    const iceberg::ColumnRange range = scan::RangeShown(source, file, *key.field);
    const std::optional<Value> constant = range.Constant();
    if (!constant && (!key.key_never_decreases || range.may_have_null ||
                      !IsOrdinaryTime(range.lower, key.column.type) ||
                      !IsOrdinaryTime(range.upper, key.column.type))) {
      return std::nullopt;
    }
    least.push_back(constant ? *constant : *range.lower);
    greatest.push_back(constant ? *constant : *range.upper);
  }
  return std::pair(std::move(least), std::move(greatest));
}

// If each part of the partition is just one of the columns, their places in turn.
std::optional<std::vector<size_t>> PlainKey(const CompiledView& view, const ViewScan& scan,
                                            const std::vector<KeyColumn>& columns) {
  constexpr std::array kPlainKinds = {kDate.kind, kVarchar.kind, kInt.kind, kBigInt.kind};
  std::vector<size_t> places;
  for (const plan::ExprPtr& part : *scan.key) {
    const iceberg::PartitionField& field = view.table->DefaultSpec().fields[places.size()];
    if (part->kind != plan::ExprKind::kColumn ||
        field.transform.kind != iceberg::TransformKind::kIdentity ||
        !std::ranges::contains(kPlainKinds, part->type.kind) ||
        iceberg::SqlType(*view.table->FindField(field.source_id))->kind != part->type.kind) {
      return std::nullopt;
    }
    const auto id_of = [](const KeyColumn& key) { return key.column.id; };
    places.push_back(std::ranges::find(columns, part->column, id_of) - columns.begin());
  }
  return places;
}

// Gives `index`, then the partition, for each distinct pair in `rows`.
work::Unit ListKeys(scan::Reader& reader, const std::vector<work::Term>& terms,
                    const std::string& index, const std::string& rows, size_t limit) {
  const std::string keys = Join(terms, ", ", [](const work::Term& term) {
    return Format("CAST({} AS {})", term.sql, plan::PrintType(term.type));
  });
  return {
      reader.Finish(Format("SELECT DISTINCT {}, {} FROM ({}) LIMIT {}", index, keys, rows, limit))};
}

// Equal for two added files with the same live rows.
Digest128 IdentityOf(const iceberg::FileChange& added) {
  return DigestOf(Format("{} {} {}", added.file->sequence_number, added.file->path,
                         Join(*added.after, " ", [](const auto& file) {
                           return Format("{} {}", file->path, file->Identity().second);
                         })));
}

std::vector<PartitionSet> GroupByIndex(std::vector<Row> rows, size_t count) {
  std::vector<PartitionSet> sets(count);
  for (Row& row : rows) {
    PartitionSet& set = sets.at(std::get<int64_t>(row.front()));
    row.erase(row.begin());
    set.insert(std::move(row));
  }
  return sets;
}

}  // namespace

Locator::Locator(const CompiledView& view, work::Executor& executor, SourceReads& reads,
                 bool may_spread)
    : view_(view), executor_(executor), reads_(reads), may_spread_(may_spread) {}

std::vector<int> Locator::KeyFields(const ViewScan& scan) const {
  std::vector<int> ids;
  for (const KeyColumn& column : KeyColumns(scan)) ids.push_back(column.field->id);
  return ids;
}

std::vector<LocatedFile> Locator::Infer(const ViewScan& scan,
                                        std::vector<iceberg::FileChange> changes) {
  const auto whole =
      view_.single_position ? std::make_shared<PartitionSet>(PartitionSet{Row()}) : nullptr;
  std::vector<LocatedFile> files;
  files.reserve(changes.size());
  for (iceberg::FileChange& change : std::exchange(changes, {}))
    files.push_back({std::move(change), whole});
  if (view_.single_position || !scan.key) return files;
  for (const auto some : files | std::views::chunk(kFilesLocatedAtOnce)) InferSome(scan, some);
  return files;
}

Locator::SharedPartitions Locator::Intern(PartitionSet partitions) {
  SharedPartitions& shared = interned_[DigestOf(
      Format("{} {}", partitions.size(), Join(partitions, "", iceberg::PartitionKey)))];
  if (!shared) shared = std::make_shared<PartitionSet>(std::move(partitions));
  return shared;
}

void Locator::InferSome(const ViewScan& scan, std::span<LocatedFile> files) {
  const std::vector<KeyColumn> columns = KeyColumns(scan);
  std::map<std::pair<Row, Row>, std::vector<LocatedFile*>> alike;
  for (LocatedFile& file : files) {
    const auto known = file.change.before || discovered_.empty()
                           ? discovered_.end()
                           : discovered_.find({&scan, IdentityOf(file.change)});
    if (known != discovered_.end()) {
      file.partitions = known->second;
    } else if (auto extremes = Extremes(*scan.source, *file.change.file, columns)) {
      alike[std::move(*extremes)].push_back(&file);
    }
  }
  if (alike.empty()) return;
  if (const auto places = PlainKey(view_, scan, columns)) {
    for (const auto& [extremes, group] : alike) {
      if (extremes.first != extremes.second) continue;
      Row key;
      for (const size_t place : *places) key.push_back(extremes.first.at(place));
      const SharedPartitions partitions = Intern({std::move(key)});
      for (LocatedFile* file : group) file->partitions = partitions;
    }
    return;
  }

  std::vector<Type> types;
  std::string names;
  for (const KeyColumn& key : columns) {
    names += Format("v{} AS {}, ", types.size(), plan::ColumnName(key.column.id));
    types.push_back(key.column.type);
  }
  types.push_back(kBigInt);
  std::vector<Row> probes;
  for (const auto& [extremes, group] : alike) {
    const int64_t index = std::ssize(probes) / 2;
    for (const Row* row : {&extremes.first, &extremes.second})
      probes.emplace_back(*row).emplace_back(index);
  }
  const auto evaluate = [&] {
    scan::Reader reader;
    return ListKeys(reader, view_.PartitionTerms(scan), "probe",
                    Format("SELECT {}v{} AS probe FROM ({})", names, columns.size(),
                           reader.Constants(types, probes)),
                    probes.size());
  };
  std::vector<PartitionSet> keys = GroupByIndex(executor_.Run({{evaluate}}).rows, alike.size());
  for (auto key = keys.begin(); const auto& [extremes, group] : alike) {
    const auto partitions = key->size() == 1 ? Intern(std::move(*key)) : nullptr;
    for (LocatedFile* file : group) file->partitions = partitions;
    ++key;
  }
}

void Locator::Discover(const ViewScan& scan, std::vector<LocatedFile>& files) {
  std::vector<LocatedFile*> unknown;
  for (LocatedFile& file : files) {
    if (!file.partitions) unknown.push_back(&file);
  }
  for (const auto some : unknown | std::views::chunk(kFilesLocatedAtOnce)) DiscoverSome(scan, some);
}

void Locator::DiscoverSome(const ViewScan& scan, std::span<LocatedFile* const> unknown) {
  std::vector<scan::Input> inputs;
  inputs.reserve(unknown.size());
  for (const LocatedFile* file : unknown) inputs.push_back({file->change});
  reads_.Add(*scan.source, inputs);
  if (may_spread_) executor_.Place(inputs);
  const auto list_keys = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return ListKeys(
        reader, view_.PartitionTerms(scan), Format("row_id >> {}", scan::kPositionBits),
        Format("SELECT * FROM ({}) WHERE {}", reader.ReadScan(*scan.node, batch), scan.condition),
        kMostPartitions * batch.inputs.size() + 1);
  };
  std::vector<PartitionSet> keys = GroupByIndex(
      executor_.Run(work::PiecesOf(executor_.Batches(inputs), list_keys)).rows, inputs.size());
  for (size_t i = 0; i < unknown.size(); ++i) {
    if (keys[i].size() > kMostPartitions) {
      Fail(ErrorKind::kUnsupported,
           "The file {} alone has rows for more than {} partitions of the view. Partition it by a "
           "coarser key.",
           inputs[i].file().path, kMostPartitions);
    }
    unknown[i]->partitions = Intern(std::move(keys[i]));
    if (!inputs[i].change.before)
      discovered_[{&scan, IdentityOf(inputs[i].change)}] = unknown[i]->partitions;
  }
}

}  // namespace freshet::view
