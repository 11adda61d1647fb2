#include "table/exchange.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"

namespace freshet::table {
namespace {

std::string CastItem(plan::ColumnId column, Type type) {
  return Format("CAST({0} AS {1}) AS {0}, ", plan::ColumnName(column), plan::PrintType(type));
}

}  // namespace

Type SpooledType(Type type) {
  if (!type.IsNested()) return type == kLargeInt ? kVarchar : type;
  std::vector<Type> members;
  members.reserve(type.Members().size());
  for (const Member& member : type.Members()) members.push_back(SpooledType(member.type));
  return type.WithMemberTypes(members);
}

std::string ToSpooled(std::span<const plan::Column> columns) {
  return Join(columns, "",
              [](const plan::Column& c) { return CastItem(c.id, SpooledType(c.type)); });
}

std::string FromSpooled(std::span<const plan::Column> columns) {
  return Join(columns, "", [](const plan::Column& c) { return CastItem(c.id, c.type); });
}

int64_t Exchange::Rows() const {
  int64_t rows = 0;
  for (const work::WrittenFile& file : files_) rows += file.rows;
  return rows;
}

int64_t Exchange::Bytes() const {
  int64_t bytes = 0;
  for (const work::WrittenFile& file : files_) bytes += file.bytes;
  return bytes;
}

bool Exchange::MayHave(const std::string& column) const {
  return std::ranges::any_of(files_, [&](const work::WrittenFile& file) {
    return file.rows > 0 && !file.null_columns.contains(column);
  });
}

std::string Exchange::Select() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const work::WrittenFile& file : files_) paths.push_back(file.path);
  return Format("SELECT * FROM read_parquet({}, hive_partitioning = false)",
                engine::FileList(paths));
}

std::string Exchange::SelectBatch(const std::string& id_column, const scan::Batch& batch) const {
  return Format("{0} WHERE {1} >= {2} AND {1} < {3}", Select(), id_column, batch.begin, batch.end);
}

}  // namespace freshet::table
