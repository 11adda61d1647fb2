#include "view/delta/feed.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/rewrite/builder.h"
#include "plan/walk.h"
#include "table/spread/spread.h"
#include "table/wide_output.h"

namespace freshet::view {
namespace {

std::string ReadSpooled(std::span<const plan::Column> columns, const scan::Batch& batch) {
  if (batch.inputs.empty()) {
    const std::string list = Join(columns, "", [](const plan::Column& column) {
      return Format("{} AS {}, ", plan::PrintLiteral({}, column.type), plan::ColumnName(column.id));
    });
    return Format("SELECT {}0::BIGINT AS row_id, 0::BIGINT AS weight WHERE false", list);
  }
  std::vector<std::string> paths;
  paths.reserve(batch.inputs.size());
  for (const scan::Input& input : batch.inputs) paths.push_back(input.file().path);
  const int64_t first_id = batch.first_file() << scan::kPositionBits;
  const std::string range = batch.IsPartOfFile()
                                ? Format(" WHERE file_row_number >= {} AND file_row_number < {}",
                                         batch.begin - first_id, batch.end - first_id)
                                : "";
  return Format(
      "SELECT {}{} + file_index::BIGINT * {} + file_row_number AS row_id, weight "
      "FROM read_parquet({}, hive_partitioning = false, file_row_number = true){}",
      table::FromSpooled(columns), first_id, int64_t{1} << scan::kPositionBits,
      engine::FileList(paths), range);
}

// What Spool::Write writes, if that needs a table::WideOutput. Otherwise nothing.
std::vector<work::Term> WideColumns(std::span<const plan::Column> columns) {
  if (std::ranges::none_of(columns, &Type::IsSketch, &plan::Column::type)) return {};
  std::vector<work::Term> terms = {
      {"weight", kBigInt}, {"is_negative", kBoolean}, {"is_not_one", kBoolean}};
  for (const plan::Column& column : columns)
    terms.push_back({plan::ColumnName(column.id), table::SpooledType(column.type)});
  return terms;
}

}  // namespace

std::span<const scan::Input> Feed::inputs() const {
  return files ? std::span(*files) : std::span<const scan::Input>();
}

int64_t Feed::Rows() const { return scan::Batch::All(inputs()).Rows(); }

Spool::Spool(const work::Executor& executor, std::vector<plan::Column> columns)
    : folder_(std::make_shared<work::TempFolder>(executor)), columns_(std::move(columns)) {}

// The last two columns are there for their statistics, which tell what kind of weights a file has.
work::Unit Spool::Write(engine::Query rows) const {
  rows.select = Format(
      "SELECT {}weight::BIGINT AS weight, CASE WHEN weight < 0 THEN true END AS is_negative, "
      "CASE WHEN weight <> 1 THEN true END AS is_not_one FROM ({})",
      table::ToSpooled(columns_), rows.select);
  const std::vector<work::Term> wide = WideColumns(columns_);
  if (!wide.empty()) return {std::move(rows), table::WideOutput(folder_->path(), wide)};
  return {std::move(rows), work::ExchangeOutput{folder_->path()}};
}

Feed Spool::Finish(const work::Outcome& outcome) const {
  auto files = std::make_shared<std::vector<scan::Input>>();
  bool retracts = false;
  const std::vector<work::Term> wide = WideColumns(columns_);
  for (const work::WrittenFile& written : outcome.files) {
    if (written.rows == 0) continue;
    const auto nulls = wide.empty() ? written.null_columns : table::NullColumns(written, wide);
    retracts |= !nulls.contains("is_negative");
    iceberg::FileChange& change = files->emplace_back().change;
    change.file = std::make_shared<iceberg::DataFile>(iceberg::DataFile{
        .path = written.path, .record_count = written.rows, .size_bytes = written.bytes});
    change.after.emplace();
    if (!nulls.contains("is_not_one")) change.before.emplace();
  }
  const auto read = [spool = *this](scan::Reader&, const scan::Batch& batch) {
    return ReadSpooled(spool.columns_, batch);
  };
  return {columns_, std::move(files), read, retracts, !retracts};
}

Feed SpoolTree(const plan::NodePtr& tree, const plan::ExprPtr& weight,
               std::span<const plan::Column> columns, work::Executor& executor) {
  const Spool spool(executor, {columns.begin(), columns.end()});
  const auto write = [&](engine::Query rows) {
    rows.select = Format("SELECT *, {} AS weight FROM ({})", plan::PrintExpr(weight), rows.select);
    return spool.Write(std::move(rows));
  };
  // No exchange is to carry columns that nobody wants.
  std::set<plan::ColumnId> wanted = plan::IdsOf(columns);
  wanted.merge(plan::ColumnsUsed(weight));
  std::vector<plan::Column> kept = tree->columns;
  std::erase_if(kept, [&](const plan::Column& column) { return !wanted.contains(column.id); });
  const plan::NodePtr narrow = executor.is_spread() ? plan::Keep(tree, kept) : tree;
  return spool.Finish(executor.Run(table::Spread(narrow, executor, write)));
}

}  // namespace freshet::view
