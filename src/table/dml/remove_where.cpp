#include "table/dml/remove_where.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/profile.h"
#include "iceberg/pruning.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/pruning.h"
#include "scan/sources.h"
#include "table/write/query_piece.h"
#include "table/write/removal.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;
using plan::IsCall;
using plan::MakeCall;

// Whether it compares one value with constants, and so is NULL only where that value is.
bool ComparesWithConstants(const plan::Expr& expr) {
  const auto is_call = [&](const char* name) { return IsCall(expr, name); };
  const auto is_constant = [](const ExprPtr& arg) { return !IsNull(arg->value); };
  return std::ranges::any_of(std::array{"=", "!=", "<", "<=", ">", ">=", "in"}, is_call) &&
         !expr.args[0]->type.IsNested() &&
         std::ranges::all_of(std::span(expr.args).subspan(1), is_constant);
}

// True at least wherever `condition` does not have the value `wanted`.
ExprPtr Misses(const ExprPtr& condition, bool wanted) {
  const plan::Expr& expr = *condition;
  if (expr.IsLiteral()) return plan::MakeLiteral(expr.value != Value(wanted), kBoolean);
  if (IsCall(expr, "not")) return Misses(expr.args[0], !wanted);
  if (IsCall(expr, "and") || IsCall(expr, "or")) {
    std::vector<ExprPtr> parts;
    parts.reserve(expr.args.size());
    for (const ExprPtr& arg : expr.args) parts.push_back(Misses(arg, wanted));
    return MakeCall(IsCall(expr, "and") == wanted ? "or" : "and", std::move(parts));
  }
  ExprPtr opposite = wanted ? MakeCall("not", {condition}) : condition;
  if (IsCall(expr, "is_null") || IsCall(expr, "<=>")) return opposite;
  if (!ComparesWithConstants(expr)) return plan::MakeLiteral(true, kBoolean);
  return MakeCall("or", {opposite, MakeCall("is_null", {expr.args[0]})});
}

// Has the columns that the condition reads, with their fields' ids.
plan::NodePtr ScanFor(const catalog::TablePtr& table, const ExprPtr& condition,
                      const std::string& zone) {
  const auto source = std::make_shared<const scan::IcebergSource>(table, zone);
  const std::set<plan::ColumnId> used = plan::ColumnsUsed(condition);
  plan::Scan scan{source};
  std::vector<plan::Column> columns;
  for (int i = 0; i < std::ssize(source->fields); ++i) {
    if (!used.contains(source->fields[i].id)) continue;
    scan.source_columns.push_back(i);
    columns.push_back({.id = source->fields[i].id, .type = source->columns[i].type});
  }
  return plan::MakeNode(std::move(scan), {}, std::move(columns));
}

}  // namespace

Removal RemoveWhere(const catalog::TablePtr& table, const ExprPtr& condition,
                    const std::string& zone, work::Executor& executor) {
  const ProfileStep step("Find rows to remove");
  const iceberg::TableMetadata& metadata = *table->metadata;
  const plan::NodePtr scan = ScanFor(table, condition, zone);
  const auto filter = [&](const ExprPtr& wanted) {
    return scan::PruningFilter(*plan::MakeFilter(scan, wanted), *scan);
  };
  const iceberg::Filter survivors = filter(Misses(condition, true));
  std::vector<iceberg::ScanTask> whole, mixed;
  for (iceberg::ScanTask& task :
       LiveTasks(metadata, {filter(condition), iceberg::FieldIds(survivors), executor.stop()})) {
    (iceberg::MayMatch(metadata, *task.file, survivors) ? mixed : whole).push_back(std::move(task));
  }
  const auto choose = [&](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT row_id FROM ({}) WHERE {}", reader.ReadScan(*scan, batch),
                  plan::PrintExpr(condition));
  };
  const std::vector<scan::Input> inputs = scan::AsInputs(std::move(mixed));
  if (!inputs.empty()) executor.Place(inputs);
  Removal removal = RemoveRows(metadata, inputs, choose, executor);
  RemoveFiles(metadata, std::move(whole), removal);
  return removal;
}

int64_t CountRows(const iceberg::TableMetadata& table, const Removal& removal,
                  work::Executor& executor) {
  int64_t rows = 0;
  for (const iceberg::DataFile& file : removal.positions) rows += file.record_count;
  std::vector<iceberg::ScanTask> with_deletes;
  for (const iceberg::ScanTask& task : removal.whole_files) {
    if (task.deletes.empty()) {
      rows += task.file->record_count;
    } else {
      with_deletes.push_back(task);
    }
  }
  if (with_deletes.empty()) return rows;
  const std::vector<scan::Input> inputs = scan::AsInputs(std::move(with_deletes));
  const auto count = [&](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT count(*) FROM ({})", reader.Read(table, {}, batch));
  };
  for (const Row& live : CollectOver(executor, inputs, count)) rows += std::get<int64_t>(live[0]);
  return rows;
}

}  // namespace freshet::table
