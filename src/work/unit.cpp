#include "work/unit.h"

#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/fault.h"
#include "base/format.h"
#include "base/profile.h"
#include "base/random.h"
#include "base/strings.h"
#include "engine/database.h"
#include "plan/printer.h"
#include "scan/open_source.h"
#include "storage/files.h"
#include "work/csv_output.h"
#include "work/range_reads.h"
#include "work/record_output.h"
#include "work/sink/table_writer.h"

namespace freshet::work {
namespace {

// The columns that TableWriter takes.
std::string SelectOutput(const TableOutput& output, const std::string& select) {
  std::vector<std::string> terms;
  const auto add = [&](const std::string& sql, Type type) {
    terms.push_back(Format("CAST({} AS {}) AS out{}", sql, plan::PrintType(type), terms.size()));
  };
  for (const OutputColumn& column : output.columns) {
    add(column.sql, iceberg::SqlType(column.field).value());
  }
  for (const Term& term : output.partition_by) add(term.sql, term.type);
  return Format("SELECT {} FROM ({}){}", Join(terms, ", "), select,
                output.order_by.empty() ? "" : " ORDER BY " + output.order_by);
}

Outcome WriteTable(const engine::Query& query, const TableOutput& output, const Lease& lease,
                   const std::string& scratch, const std::stop_token& stop) {
  Outcome outcome;
  TableWriter writer(output, lease, scratch, stop);
  {
    engine::Database database(lease, storage::Child(scratch, "spill"), stop,
                              TableWriter::ReservedBytes(lease));
    database.Prepare(query, scan::kReaders);
    database.Drain(SelectOutput(output, query.select), output.IsOrdered(),
                   [&](auto columns, size_t rows) { writer.Add(columns, rows); });
    outcome.notes = database.TakeNotes();
  }
  outcome.files = InProfileStep("Finish files", [&] { return writer.Finish(); });
  return outcome;
}

WrittenFile WriteExchange(engine::Database& database, const std::string& select,
                          const ExchangeOutput& output, const std::string& scratch) {
  const std::string name = RandomUuid() + ".parquet";
  const std::string path = storage::Child(output.folder, name);
  const bool is_remote = storage::IsRemote(path);
  const engine::CopiedFile file =
      database
          .Copy(select, is_remote ? storage::Child(scratch, name) : path,
                "COMPRESSION lz4, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false, "
                "DICTIONARY_SIZE_LIMIT 256, ROW_GROUP_SIZE 16384")
          .at(0);
  if (is_remote) InProfileStep("Upload", [&] { storage::Publish(file.path, path); });
  WrittenFile written{path, file.rows, file.bytes, file.null_columns};
  for (const std::string& column : output.bounded) {
    const auto found = file.bounds.find(column);
    if (found != file.bounds.end()) written.bounds.insert(*found);
  }
  return written;
}

const char* StepOf(const Unit& unit) {
  if (std::holds_alternative<RowsOutput>(unit.output)) return "Unit that looks at rows";
  if (std::holds_alternative<ExchangeOutput>(unit.output)) return "Unit that keeps temporary rows";
  if (std::holds_alternative<RecordOutput>(unit.output)) return "Unit that keeps temporary rows";
  const auto* table = std::get_if<TableOutput>(&unit.output);
  const bool deletes = table != nullptr && !table->columns.empty() &&
                       table->columns.front().field.id == iceberg::kDeletePathFieldId;
  return deletes ? "Unit that writes deletes" : "Unit that writes files";
}

Outcome Produce(const Unit& unit, const Lease& lease, const std::string& scratch,
                const std::stop_token& stop) {
  if (const auto* table = std::get_if<TableOutput>(&unit.output)) {
    return WriteTable(unit.query, *table, lease, scratch, stop);
  }
  if (const auto* records = std::get_if<RecordOutput>(&unit.output)) {
    return WriteRecords(unit.query, *records, lease, scratch, stop);
  }
  if (const auto* csv = std::get_if<CsvOutput>(&unit.output)) {
    return WriteCsv(unit.query, *csv, lease, scratch, stop);
  }
  engine::Database database(lease, storage::Child(scratch, "spill"), stop);
  database.Prepare(unit.query, scan::kReaders);
  Outcome outcome;
  if (const auto* exchange = std::get_if<ExchangeOutput>(&unit.output)) {
    outcome.files.push_back(WriteExchange(database, unit.query.select, *exchange, scratch));
  } else {
    outcome.rows = database.Collect(unit.query.select);
  }
  outcome.notes = database.TakeNotes();
  return outcome;
}

Unit WithRangesPlanned(Unit unit) {
  const ProfileStep step("Open temporary files");
  unit.query.reads.append_range(PlanRangeReads(unit.query.range_reads));
  return unit;
}

}  // namespace

void RemoveFiles(const std::vector<WrittenFile>& files) {
  storage::TryRemoveFiles(files | std::views::transform(&WrittenFile::path) |
                          std::ranges::to<std::vector>());
}

Outcome RunUnit(const Unit& unit, const Lease& lease, const std::string& scratch,
                const std::stop_token& stop) {
  const ProfileStep step(StepOf(unit));
  CountInProfile({"lease", lease.bytes(), ProfileCounter::Kind::kMostBytes});
  FaultPoint("work.unit", stop);
  Outcome outcome = unit.query.range_reads.empty()
                        ? Produce(unit, lease, scratch, stop)
                        : Produce(WithRangesPlanned(unit), lease, scratch, stop);
  step.AddRows(std::ssize(outcome.rows));
  for (const WrittenFile& file : outcome.files) {
    step.AddRows(file.rows);
    CountInProfile({"files", 1});
    CountInProfile({"written", file.bytes, ProfileCounter::Kind::kBytes});
  }
  return outcome;
}

}  // namespace freshet::work
