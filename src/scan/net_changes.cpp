#include "scan/net_changes.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/functions/nested_sql.h"
#include "plan/printer.h"
#include "scan/change_feed.h"

namespace freshet::scan {
namespace {

// A Scan of these of the source's columns, each with its index as its id.
plan::NodePtr ScanOf(const std::shared_ptr<const plan::Source>& source,
                     const std::vector<int>& indexes) {
  std::vector<plan::Column> columns;
  columns.reserve(indexes.size());
  for (const int index : indexes) {
    const plan::SourceColumn& column = source->columns[index];
    if (!column.unreadable_because.empty()) {
      Fail(ErrorKind::kUnsupported,
           "table_changes compares whole rows, but the column '{}' cannot be read: {}", column.name,
           column.unreadable_because);
    }
    columns.push_back({index, column.name, column.type});
  }
  return plan::MakeNode(plan::Scan{source, indexes}, {}, std::move(columns));
}

// Each distinct row as often as its weights add up to, with that sum as its weight.
std::string Consolidated(Reader& reader, const plan::Node& whole_rows, const Batch& batch) {
  const std::string columns = Join(whole_rows.columns, "", [](const plan::Column& column) {
    return Format("{} AS {}, ", plan::SortMaps(plan::ColumnName(column.id), column.type),
                  plan::ColumnName(column.id));
  });
  return Format(
      "SELECT *, unnest(range(abs(weight))) FROM "
      "(SELECT {}sum(weight)::BIGINT AS weight FROM ({}) GROUP BY ALL)",
      columns, reader.ReadScan(whole_rows, batch));
}

}  // namespace

std::vector<Input> ChangedInputs(const ChangesSource& source, const iceberg::ScanOptions& options) {
  const iceberg::TableMetadata& table = *source.table->metadata;
  const auto from = source.before ? std::optional(source.before->id) : std::nullopt;
  FileFeed feed = ChangedFiles(table, iceberg::LoadManifests(table, source.before), from,
                               source.snapshot, {.scan = options});
  std::vector<Input> inputs;
  inputs.reserve(feed.changes.size());
  for (iceberg::FileChange& change : feed.changes) inputs.push_back({std::move(change)});
  return inputs;
}

std::string ReadNetChanges(Reader& reader, const plan::Node& scan, std::span<const Input> inputs) {
  const auto& [source, wanted] = *scan.As<plan::Scan>();
  const int change_type = static_cast<int>(source->columns.size()) - 1;
  const Batch batch = Batch::All(inputs);
  const bool can_cancel = !batch.OnlyAdds();

  std::vector<int> read;
  for (int index = 0; index < change_type; ++index) {
    if (can_cancel || std::ranges::contains(wanted, index)) read.push_back(index);
  }
  const plan::NodePtr rows = ScanOf(source, read);

  std::vector<std::string> columns = {"1"};
  for (size_t i = 0; i < wanted.size(); ++i) {
    columns.push_back(Format("{} AS {}",
                             wanted[i] == change_type
                                 ? "CASE WHEN r.weight > 0 THEN 'INSERT' ELSE 'DELETE' END"
                                 : "r." + plan::ColumnName(wanted[i]),
                             plan::ColumnName(scan.columns[i].id)));
  }
  return Format("SELECT {} FROM ({}) r", Join(columns, ", "),
                can_cancel ? Consolidated(reader, *rows, batch) : reader.ReadScan(*rows, batch));
}

}  // namespace freshet::scan
