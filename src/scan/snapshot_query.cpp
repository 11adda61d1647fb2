#include "scan/snapshot_query.h"

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/pruning.h"
#include "scan/reader.h"
#include "scan/sources.h"

namespace freshet::scan {
namespace {

std::string ReadRows(Reader& reader, const plan::Node& scan, const RowsSource& source,
                     int64_t& bytes) {
  const std::vector<int>& wanted = scan.As<plan::Scan>()->source_columns;
  std::vector<Row> rows(source.rows.size());
  std::vector<Type> types;
  std::vector<std::string> columns = {"1"};
  for (size_t i = 0; i < wanted.size(); ++i) {
    types.push_back(scan.columns[i].type);
    columns.push_back(Format("v{} AS {}", i, plan::ColumnName(scan.columns[i].id)));
    for (size_t row = 0; row < rows.size(); ++row) {
      const auto* text =
          std::get_if<std::string>(&rows[row].emplace_back(source.rows[row][wanted[i]]));
      bytes += text ? std::ssize(*text) : 8;
    }
  }
  return Format("SELECT {} FROM ({})", Join(columns, ", "), reader.Constants(types, rows));
}

}  // namespace

SnapshotQuery PlanSnapshotQuery(const plan::Node& root, const std::stop_token& stop) {
  Reader reader;
  int64_t bytes = 0;
  std::string select = plan::PrintQuery(root, [&](const plan::Node& scan) {
    const plan::Source& source = *scan.As<plan::Scan>()->source;
    if (const auto* rows = dynamic_cast<const RowsSource*>(&source)) {
      return ReadRows(reader, scan, *rows, bytes);
    }
    const iceberg::TableMetadata& table =
        *dynamic_cast<const IcebergSource&>(source).table->metadata;
    const std::vector<Input> inputs =
        AsInputs(iceberg::PlanScan(table, iceberg::LoadManifests(table.CurrentSnapshot()),
                                   {.filter = PruningFilter(root, scan), .stop = stop}));
    for (const Input& input : inputs) bytes += input.file().size_bytes;
    return reader.ReadScan(scan, Batch::All(inputs));
  });
  return {reader.Finish(std::move(select)), bytes};
}

}  // namespace freshet::scan
