#include "scan/snapshot_query.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/net_changes.h"
#include "scan/pruning.h"
#include "scan/reader.h"
#include "scan/sources.h"
#include "scan/stamps.h"

namespace freshet::scan {
namespace {

std::string ReadRows(Reader& reader, const plan::Node& scan, const RowsSource& source,
                     int64_t& bytes) {
  const std::vector<int>& wanted = scan.As<plan::Scan>()->source_columns;
  const std::vector<Row> rows = source.Read(wanted);
  std::vector<Type> types;
  std::vector<std::string> columns = {"1"};
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Type type = scan.columns[i].type;
    types.push_back(type.IsNested() ? kVarchar : type);
    columns.push_back(Format("v{}{} AS {}", i,
                             type.IsNested() ? "::JSON::" + plan::PrintType(type) : "",
                             plan::ColumnName(scan.columns[i].id)));
    for (const Row& row : rows) {
      const auto* text = std::get_if<std::string>(&row[i]);
      bytes += text ? std::ssize(*text) : 8;
    }
  }
  return Format("SELECT {} FROM ({})", Join(columns, ", "), reader.Constants(types, rows));
}

std::vector<Input> LiveInputs(const IcebergSource& source, iceberg::ScanOptions options) {
  if (std::ranges::contains(source.fields, StampField().id, &iceberg::Field::id)) {
    options.keep_stats.push_back(kPlaceFieldId);
  }
  const iceberg::TableMetadata& table = *source.table->metadata;
  return AsInputs(
      iceberg::PlanScan(table, iceberg::LoadManifests(table, source.snapshot), options));
}

}  // namespace

int64_t InputBytes(std::span<const Input> inputs) {
  int64_t bytes = 0;
  std::set<const iceberg::DataFile*> deletes;
  for (const Input& input : inputs) {
    bytes += input.file().size_bytes;
    for (const auto* side : {&input.change.before, &input.change.after}) {
      if (!*side) continue;
      for (const iceberg::DataFilePtr& file : **side) deletes.insert(file.get());
    }
  }
  for (const iceberg::DataFile* file : deletes) {
    bytes += file->IsDeletionVector() ? file->content_size : file->size_bytes;
  }
  return bytes;
}

SnapshotQuery PlanSnapshotQuery(const plan::Node& root, const std::stop_token& stop,
                                std::optional<int> bad_record_notes) {
  Reader reader;
  reader.bad_record_notes = bad_record_notes;
  int64_t bytes = 0;
  std::string select = PrintSnapshotQuery(reader, root, stop, bytes);
  return {reader.Finish(std::move(select)), bytes};
}

std::string PrintSnapshotQuery(Reader& reader, const plan::Node& root, const std::stop_token& stop,
                               int64_t& bytes) {
  return plan::PrintQuery(root, [&](const plan::Node& scan) {
    const plan::Source& source = *scan.As<plan::Scan>()->source;
    if (const auto* rows = dynamic_cast<const RowsSource*>(&source)) {
      return ReadRows(reader, scan, *rows, bytes);
    }
    if (const auto* custom = dynamic_cast<const CustomSource*>(&source)) {
      return custom->Read(reader, scan, bytes);
    }
    const iceberg::ScanOptions options{.filter = PruningFilter(root, scan), .stop = stop};
    const auto* changes = dynamic_cast<const ChangesSource*>(&source);
    const std::vector<Input> inputs =
        changes ? ChangedInputs(*changes, options)
                : LiveInputs(dynamic_cast<const IcebergSource&>(source), options);
    bytes += InputBytes(inputs);
    return changes ? ReadNetChanges(reader, scan, inputs)
                   : reader.ReadScan(scan, Batch::All(inputs));
  });
}

}  // namespace freshet::scan
