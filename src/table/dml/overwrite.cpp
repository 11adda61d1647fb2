#include "table/dml/overwrite.h"

#include <set>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "plan/walk.h"
#include "table/definition/partitioning.h"
#include "table/dml/remove_where.h"
#include "table/sink.h"
#include "table/write/expressions.h"
#include "table/write/query_piece.h"
#include "table/write/removal.h"
#include "table/write/staging.h"

namespace freshet::table {
namespace {

using iceberg::TableMetadata;

std::vector<iceberg::Field> FieldsOf(const TableMetadata& table, const std::set<int>& ids) {
  std::vector<iceberg::Field> fields;
  fields.reserve(ids.size());
  for (const int id : ids) fields.push_back(*table.FindField(id));
  return fields;
}

// For files of an earlier spec, whose rows may lie in any partitions of the present one.
std::string ChooseByTuple(const TableMetadata& table, const std::vector<Row>& tuples,
                          scan::Reader& reader, const scan::Batch& batch) {
  std::set<int> sources;
  std::vector<std::string> equalities;
  for (const iceberg::PartitionField& field : table.DefaultSpec().fields) {
    sources.insert(field.source_id);
    const work::Term term = PartitionTerm(field.transform, table.FindField(field.source_id)->type,
                                          scan::FieldName(field.source_id));
    equalities.push_back(Format("({}) IS NOT DISTINCT FROM v{}", term.sql, equalities.size()));
  }
  return Format("SELECT row_id FROM ({}) SEMI JOIN ({}) ON {}",
                reader.Read(table, FieldsOf(table, sources), batch),
                reader.Constants(PartitionTypes(table), tuples), Join(equalities, " AND "));
}

Removal RemoveTuplesOf(const TableMetadata& table, const Append& staged, work::Executor& executor) {
  std::set<std::string> keys;
  std::vector<Row> tuples;
  for (const iceberg::DataFile& file : staged.files) {
    if (keys.insert(iceberg::PartitionKey(file.partition)).second) tuples.push_back(file.partition);
  }
  std::vector<iceberg::ScanTask> whole, older;
  for (iceberg::ScanTask& task : LiveTasks(table, {.stop = executor.stop()})) {
    if (task.file->spec_id != table.default_spec_id) {
      older.push_back(std::move(task));
    } else if (keys.contains(iceberg::PartitionKey(task.file->partition))) {
      whole.push_back(std::move(task));
    }
  }
  const auto choose = [&](scan::Reader& reader, const scan::Batch& batch) {
    return ChooseByTuple(table, tuples, reader, batch);
  };
  const std::vector<scan::Input> inputs = scan::AsInputs(std::move(older));
  if (!inputs.empty()) executor.Place(inputs);
  Removal removal = RemoveRows(table, inputs, choose, executor);
  RemoveFiles(table, std::move(whole), removal);
  return removal;
}

std::vector<Row> KeysIn(const TableMetadata& layout, const std::vector<iceberg::DataFile>& files,
                        const std::vector<plan::ExprPtr>& key, work::Executor& executor) {
  const std::vector<scan::Input> inputs = NewInputs(files);
  std::set<int> used;
  for (const plan::ExprPtr& term : key) used.merge(plan::ColumnsUsed(term));
  std::vector<Row> keys =
      CollectOver(executor, inputs, [&](scan::Reader& reader, const scan::Batch& batch) {
        return Format("SELECT DISTINCT {} FROM ({})", Join(key, ", ", PrintOverFields),
                      reader.Read(layout, FieldsOf(layout, used), batch));
      });
  std::set<std::string> seen;
  std::erase_if(keys,
                [&](const Row& row) { return !seen.insert(iceberg::PartitionKey(row)).second; });
  return keys;
}

}  // namespace

Removal RemovePartitionsOf(const catalog::TablePtr& table, const TableMetadata& staged_for,
                           const Change& staged, work::Executor& executor) {
  const TableMetadata& metadata = *table->metadata;
  if (metadata.default_spec_id != staged_for.default_spec_id) {
    Fail(ErrorKind::kConflict, "The partitioning of {} changed during the statement", table->name);
  }
  const Partitioning partitioning = ReadPartitioning(metadata);
  if (partitioning.kind == Partitioning::Kind::kNone) return RemoveAll(metadata, executor.stop());
  const auto* append = std::get_if<Append>(&staged);
  if (append && partitioning.key_is_tuple) return RemoveTuplesOf(metadata, *append, executor);

  const std::vector<plan::ExprPtr> columns = ColumnsOf(ReadRules(metadata));
  const std::vector<plan::ExprPtr> key = partitioning.Key(columns);
  const std::vector<Row> keys =
      append ? KeysIn(staged_for, append->files, key, executor)
             : KeysIn(StagingLayout(staged_for), std::get<Upsert>(staged).files, key, executor);
  if (keys.empty()) return {.snapshot_id = metadata.current_snapshot_id};
  return RemoveWhere(table, partitioning.RowsOfKeys(keys, columns), "UTC", executor);
}

}  // namespace freshet::table
