#include "table/dml/spool.h"

#include <utility>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/snapshot_query.h"
#include "table/exchange.h"
#include "table/sink.h"
#include "table/write/query_piece.h"

namespace freshet::table {

Spool::Spool(const plan::Node& root, work::Executor& executor)
    : folder_(executor.scratch().path()),
      layout_{.location = folder_.path(), .schemas = {{}}, .specs = {{}}} {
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
  const work::Outcome outcome = RunPlan(root, executor, [&](engine::Query query) {
    query.select = Format("SELECT {} FROM ({})", list, query.select);
    return sink.WriteRows(std::move(query), std::nullopt);
  });
  std::vector<iceberg::DataFile> files;
  sink.Describe(outcome, iceberg::FileContent::kData, files);
  std::vector<iceberg::ScanTask> tasks;
  tasks.reserve(files.size());
  for (iceberg::DataFile& file : files) {
    tasks.push_back({std::make_shared<const iceberg::DataFile>(std::move(file))});
  }
  files_ = scan::AsInputs(std::move(tasks));
}

std::string Spool::Read(scan::Reader& reader, const std::vector<plan::Column>& columns) const {
  std::vector<iceberg::Field> fields;
  std::string list;
  for (const plan::Column& column : columns) {
    fields.push_back(*layout_.FindField(column.id));
    list += Format("CAST({} AS {}) AS {}, ", scan::FieldName(column.id),
                   plan::PrintType(column.type), plan::ColumnName(column.id));
  }
  return Format("SELECT {}row_id AS spool_row FROM ({})", list,
                reader.Read(layout_, fields, scan::Batch::All(files_)));
}

int64_t Spool::bytes() const { return scan::InputBytes(files_); }

}  // namespace freshet::table
