#include "table/dml/spool.h"

#include <utility>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/snapshot_query.h"
#include "table/exchange.h"
#include "table/sink.h"
#include "table/spread/leaves.h"
#include "table/spread/placed_plan.h"

namespace freshet::table {

Spool::Spool(const plan::Node& root, work::Executor& executor)
    : Spool(root, PlacedPlan(root, executor), executor) {}

Spool::Spool(const plan::Node& root, const PlacedPlan& plan, const work::Executor& executor)
    : folder_(executor), layout_{.location = folder_.path(), .schemas = {{}}, .specs = {{}}} {
  std::vector<iceberg::Field>& fields = layout_.schemas.front().fields;
  for (const plan::Column& column : root.columns) {
    fields.push_back(
        {column.id, plan::ColumnName(column.id), iceberg::StoredType(SpooledType(column.type))});
  }
  layout_.last_column_id = iceberg::NumberNestedFields(fields, iceberg::HighestFieldId(fields));

  const Sink sink(layout_, {}, "snappy");
  const std::string list = Join(fields, ", ", [](const iceberg::Field& field) {
    return Format("{} AS {}", field.name, scan::FieldName(field.id));
  });
  const auto write = [&](engine::Query query, int64_t) {
    query.select = Format("SELECT {} FROM ({})", list, query.select);
    return sink.WriteRows(std::move(query), std::nullopt);
  };
  std::vector<iceberg::DataFile> files;
  sink.Describe(plan.Run(write, /*keeps_order=*/true), iceberg::FileContent::kData, files);
  std::vector<iceberg::ScanTask> tasks;
  tasks.reserve(files.size());
  for (iceberg::DataFile& file : files) {
    tasks.push_back({std::make_shared<const iceberg::DataFile>(std::move(file))});
  }
  files_ = scan::AsInputs(std::move(tasks));
}

std::string Spool::Read(scan::Reader& reader, const std::vector<plan::Column>& columns) const {
  return Read(reader, columns, scan::Batch::All(files_));
}

std::string Spool::Read(scan::Reader& reader, const std::vector<plan::Column>& columns,
                        const scan::Batch& batch) const {
  std::vector<iceberg::Field> fields;
  std::string list;
  for (const plan::Column& column : columns) {
    fields.push_back(*layout_.FindField(column.id));
    list += Format("CAST({} AS {}) AS {}, ", scan::FieldName(column.id),
                   plan::PrintType(column.type), plan::ColumnName(column.id));
  }
  return Format("SELECT {}row_id AS spool_row FROM ({})", list,
                reader.Read(layout_, fields, batch));
}

plan::NodePtr Spool::Scan(const std::vector<plan::Column>& columns,
                          const std::optional<plan::Column>& row) const {
  std::vector<plan::Column> all = columns;
  if (row) all.push_back(*row);
  const auto read = [this, columns, row](scan::Reader& reader, const scan::Batch& batch) {
    std::string rows = Read(reader, columns, batch);
    if (!row) return rows;
    return Format("SELECT *, spool_row AS {} FROM ({})", plan::ColumnName(row->id), rows);
  };
  return FileScan(std::move(all), scan::Batch::All(files_), read);
}

int64_t Spool::bytes() const { return scan::InputBytes(files_); }

}  // namespace freshet::table
