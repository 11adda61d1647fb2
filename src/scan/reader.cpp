#include "scan/reader.h"

#include "base/format.h"
#include "base/profile.h"
#include "base/strings.h"
#include "plan/functions/nested_sql.h"
#include "plan/printer.h"
#include "scan/constants.h"
#include "scan/deletes.h"
#include "scan/sources.h"

namespace freshet::scan {

using iceberg::Field;

namespace {

// Whether the files without deletes should have a SELECT of their own, which tests no row. That
// has its cost, and each row of the others must then look up its file's number.
bool IsWorthSparing(const Batch& batch) {
  constexpr int64_t kLeastRows = 100'000;
  int64_t balance = 0;
  for (const Input& input : batch.inputs) {
    balance += input.file().record_count * (input.change.after->empty() ? 1 : -1);
  }
  return batch.Rows() >= kLeastRows && balance >= 0;
}

// The batch's rows. In the files that `is_tested` accepts, only those that meet the condition.
std::string ReadTested(engine::Query& query, const iceberg::TableMetadata& table,
                       std::span<const Field> fields, const Batch& batch,
                       const std::function<bool(const iceberg::FileChange&)>& is_tested,
                       const std::string& condition) {
  std::vector<NumberedFile> whole, partly;
  for (int64_t i = 0; i < std::ssize(batch.inputs); ++i) {
    const iceberg::FileChange& change = batch.inputs[i].change;
    (is_tested(change) ? partly : whole).push_back({change.file.get(), i});
  }
  std::vector<std::string> selects;
  if (!whole.empty()) selects.push_back(ReadBatchRows(query, table, fields, batch, whole));
  if (!partly.empty()) {
    selects.push_back(Format("SELECT * FROM ({}) WHERE {}",
                             ReadBatchRows(query, table, fields, batch, partly), condition));
  }
  return Join(selects, " UNION ALL ");
}

}  // namespace

void NameInProfile(const catalog::Table& table) {
  const bool is_native = table.catalog == catalog::kDefaultCatalog;
  freshet::NameInProfile(
      table.metadata->location,
      Format("{}{}.{}", is_native ? "" : table.catalog + ".", table.database, table.name));
}

std::string Reader::Read(const iceberg::TableMetadata& table, std::span<const Field> fields,
                         const Batch& batch) {
  const size_t files = query_.files.size(), sources = query_.sources.size();
  std::string select = Select(table, fields, batch);
  const std::string name = freshet::NameInProfile(table.location);
  query_.origins.push_back({name.empty() ? "stored rows" : name,
                            {files, query_.files.size()},
                            {sources, query_.sources.size()}});
  return select;
}

std::string Reader::Select(const iceberg::TableMetadata& table, std::span<const Field> fields,
                           const Batch& batch) {
  if (batch.inputs.empty()) {
    const std::string nulls = Join(fields, "", [](const Field& field) {
      return Format("NULL::{} AS {}, ", plan::PrintType(ReadType(field)), FieldName(field.id));
    });
    return Format("SELECT {}0::BIGINT AS row_id, 0::BIGINT AS weight WHERE false", nulls);
  }

  const Liveness live = ApplyDeletes(query_, masks_, table, batch);
  const std::string columns =
      Join(fields, "", [](const Field& field) { return FieldName(field.id) + ", "; });
  if (batch.OnlyAdds()) {
    const auto may_have_deletes = [tests_all = !IsWorthSparing(batch)](const auto& change) {
      return tests_all || !change.after->empty();
    };
    return Format("SELECT {}row_id, 1::BIGINT AS weight FROM ({})", columns,
                  ReadTested(query_, table, fields, batch, may_have_deletes, live.after));
  }
  const auto is_skipped_through = [&](const iceberg::FileChange& change) {
    return !live.may_change.empty() && change.before && change.after;
  };
  const std::string rows =
      ReadTested(query_, table, fields, batch, is_skipped_through, live.may_change);
  return Format("SELECT {}row_id, {}::BIGINT - {}::BIGINT AS weight FROM ({}) WHERE weight <> 0",
                columns, live.after, live.before, rows);
}

std::string Reader::ReadScan(const plan::Node& scan, const Batch& batch) {
  const plan::Scan& op = *scan.As<plan::Scan>();
  const auto& source = dynamic_cast<const IcebergSource&>(*op.source);
  NameInProfile(*source.table);
  std::vector<Field> fields;
  std::string columns;
  for (size_t i = 0; i < op.source_columns.size(); ++i) {
    const Field& field = fields.emplace_back(source.fields[op.source_columns[i]]);
    std::string term = InZone(field, FieldName(field.id), source.time_zone);
    // A column may have been declared with a type that Iceberg lacks.
    const std::string type = plan::PrintType(scan.columns[i].type);
    if (type != plan::PrintType(ReadType(field))) term = Format("CAST({} AS {})", term, type);
    term = plan::SortJsonKeys(term, scan.columns[i].type);
    columns += Format("{} AS {}, ", term, plan::ColumnName(scan.columns[i].id));
  }
  return Format("SELECT {}row_id, weight FROM ({})", columns,
                Read(*source.table->metadata, fields, batch));
}

std::string Reader::KeepLive(const iceberg::TableMetadata& table, const Batch& batch,
                             const std::string& rows) {
  return Format("SELECT * FROM ({}) WHERE {}", rows,
                ApplyDeletes(query_, masks_, table, batch).after);
}

std::string Reader::ReadDeletes(const iceberg::DeleteFiles& deletes) {
  return ReadPositions(query_, {}, deletes);
}

std::string Reader::Constants(std::span<const Type> types, std::span<const Row> rows) {
  return AddConstants(query_, types, rows);
}

engine::Query Reader::Finish(std::string select) {
  query_.select = std::move(select);
  return std::move(query_);
}

}  // namespace freshet::scan
