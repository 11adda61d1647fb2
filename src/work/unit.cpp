#include "work/unit.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/fault.h"
#include "base/format.h"
#include "base/random.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/formats/foreign_files.h"
#include "storage/files.h"

namespace freshet::work {
namespace {

std::string NewFile(const std::string& folder) {
  return storage::Child(folder, RandomUuid() + ".parquet");
}

std::string QuoteName(const std::string& name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string Cast(const Term& term) {
  return Format("CAST({} AS {})", term.sql, plan::PrintType(term.type));
}

// One value of DuckDB's FIELD_IDS. Takes the ids of the type's members from the front of `rest`.
std::string FieldIds(int id, Type type, std::span<const int>& rest) {
  if (!type.IsNested()) return std::to_string(id);
  std::string ids = Format("{{__duckdb_field_id: {}", id);
  for (size_t i = 0; i < type.Members().size(); ++i) {
    const Member& member = type.Members()[i];
    Ensure(!rest.empty() && rest.front() != 0, "every nested field has an id");
    const int member_id = rest.front();
    rest = rest.subspan(1);
    ids += Format(", {}: {}",
                  QuoteName(type.kind == TypeKind::kStruct ? plan::MemberName(i) : member.name),
                  FieldIds(member_id, member.type, rest));
  }
  return ids + "}";
}

class TableWriter {
 public:
  TableWriter(engine::Database& database, const TableOutput& output, const Lease& lease,
              std::string scratch)
      : database_(database), output_(output), scratch_(std::move(scratch)) {
    // A row group is gathered whole before it is encoded, and encoding takes as much again.
    const int64_t row_group_bytes =
        std::min<int64_t>(lease.bytes() / lease.threads() / 8, 128 << 20);
    // In trials, zstd's level 1 wrote files of the same size as its default in half the time.
    options_ = Format(
        "COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false, ROW_GROUP_SIZE_BYTES {}, "
        "FILE_SIZE_BYTES '512MB', FIELD_IDS {{{}}}",
        row_group_bytes, Join(output.columns, ", ", [](const OutputColumn& column) {
          std::span<const int> member_ids = column.member_ids;
          return Format("{}: {}", QuoteName(column.name),
                        FieldIds(column.field_id, column.term.type, member_ids));
        }));
  }

  std::vector<WrittenFile> Write(const std::string& select) {
    if (output_.partition_by.empty()) {
      WritePartition(Format("({})", select), output_.partition);
    } else {
      WriteEachPartition(select);
    }
    // Only now, so that an attempt that runs out of memory leaves nothing in the table's folder.
    for (WrittenFile& file : files_) {
      const std::string local = std::exchange(file.path, NewFile(output_.folder));
      storage::Publish(local, file.path);
    }
    return std::move(files_);
  }

 private:
  // Sorts the rows into a table that can spill, then writes one partition at a time. So memory does
  // not grow with the number of partitions, as it would with a writer open for each.
  void WriteEachPartition(const std::string& select) {
    std::vector<std::string> names, terms;
    for (const Term& term : output_.partition_by) {
      names.push_back(Format("part{}", names.size()));
      terms.push_back(Format("{} AS {}", Cast(term), names.back()));
    }
    const std::string keys = Join(names, ", ");
    database_.Execute(Format("CREATE TABLE staged AS SELECT *, {} FROM ({}) ORDER BY {}",
                             Join(terms, ", "), select, keys));
    for (const Row& partition : database_.Collect(Format("SELECT DISTINCT {} FROM staged", keys))) {
      std::string rows = "staged WHERE true";
      for (size_t i = 0; i < names.size(); ++i) {
        rows += IsNull(partition[i])
                    ? Format(" AND {} IS NULL", names[i])
                    : Format(" AND {} = {}", names[i],
                             plan::PrintLiteral(partition[i], output_.partition_by[i].type));
      }
      WritePartition(rows, partition);
    }
  }

  void WritePartition(const std::string& from, const Row& partition) {
    const std::string columns = Join(output_.columns, ", ", [](const OutputColumn& column) {
      return Format("{} AS {}", Cast(column.term), QuoteName(column.name));
    });
    // The inner query hides the real names, which could otherwise be mistaken for its own.
    const std::string select =
        Format("SELECT {} FROM (SELECT * FROM {}{})", columns, from,
               output_.order_by.empty() ? "" : " ORDER BY " + output_.order_by);
    const std::string folder = storage::Child(scratch_, RandomUuid());
    for (engine::CopiedFile& file : database_.Copy(select, folder, options_)) {
      if (file.rows > 0) files_.push_back({std::move(file), partition});
    }
  }

  engine::Database& database_;
  const TableOutput& output_;
  const std::string scratch_;
  std::string options_;
  std::vector<WrittenFile> files_;
};

}  // namespace

Outcome RunUnit(const Unit& unit, const Lease& lease, const std::string& scratch,
                const std::stop_token& stop) {
  FaultPoint("work.unit", stop);
  engine::Database database(lease, storage::Child(scratch, "spill"), stop);
  database.Prepare(unit.query, scan::OpenForeignFiles);
  if (const auto* table = std::get_if<TableOutput>(&unit.output)) {
    return {.files = TableWriter(database, *table, lease, scratch).Write(unit.query.select)};
  }
  if (const auto* exchange = std::get_if<ExchangeOutput>(&unit.output)) {
    std::vector<engine::CopiedFile> files =
        database.Copy(unit.query.select, NewFile(exchange->folder),
                      "COMPRESSION lz4, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false, "
                      "DICTIONARY_SIZE_LIMIT 256, ROW_GROUP_SIZE 16384");
    return {.files = {{std::move(files.at(0))}}};
  }
  return {.rows = database.Collect(unit.query.select)};
}

}  // namespace freshet::work
