#include "table/dml/spread_decisions.h"

#include <utility>

#include "base/format.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/rewrite/builder.h"
#include "table/position_deletes.h"
#include "table/spread/leaves.h"

namespace freshet::table {
namespace {

constexpr int64_t kPositionMask = (int64_t{1} << scan::kPositionBits) - 1;

// The range of the decisions' ids that holds a batch of the touched files.
Slice OriginalIds(const TouchedFiles& touched, const scan::Batch& batch) {
  const auto original = [&](int64_t id) {
    return (touched.origins[id >> scan::kPositionBits] << scan::kPositionBits) +
           (id & kPositionMask);
  };
  return {original(batch.begin), original(batch.end - 1)};
}

// The batch's files, each with its original index as v0 and its new one as v1.
std::string BothIndexes(scan::Reader& reader, const TouchedFiles& touched,
                        const scan::Batch& batch) {
  std::vector<Row> indexes;
  for (int64_t i = batch.first_file(); i < batch.first_file() + std::ssize(batch.inputs); ++i) {
    indexes.push_back({touched.origins[i], i});
  }
  return reader.Constants({{kBigInt, kBigInt}}, indexes);
}

// The kept fields of the touched files, and last the row id as the decisions have it.
plan::NodePtr KeptScan(const iceberg::TableMetadata& table, const TouchedFiles& touched,
                       const std::map<int, plan::Column>& kept, const plan::Column& id) {
  std::vector<plan::Column> columns;
  columns.reserve(kept.size() + 1);
  for (const auto& entry : kept) columns.push_back(entry.second);
  columns.push_back(id);
  const auto read = [&table, &touched, kept, id](scan::Reader& reader, const scan::Batch& batch) {
    std::vector<std::string> origins;
    origins.reserve(batch.inputs.size());
    for (const int64_t origin :
         std::span(touched.origins).subspan(batch.first_file(), batch.inputs.size())) {
      origins.push_back(std::to_string(origin));
    }
    const std::string place =
        Format("((row_id >> {}) - {})", scan::kPositionBits, batch.first_file());
    return Format("SELECT (({})::BIGINT << {}) + (row_id & {}) AS {}{} FROM ({})",
                  origins.empty() ? "0" : scan::PerFile(origins, place), scan::kPositionBits,
                  kPositionMask, plan::ColumnName(id.id), KeptItems(kept),
                  reader.Read(table, KeptFields(table, kept), batch));
  };
  return FileScan(std::move(columns), scan::Batch::All(touched.inputs), read);
}

}  // namespace

std::string KeptItems(const std::map<int, plan::Column>& kept) {
  return Join(kept, "", [](const auto& entry) {
    return Format(", CAST({} AS {}) AS {}", scan::FieldName(entry.first),
                  plan::PrintType(entry.second.type), plan::ColumnName(entry.second.id));
  });
}

std::vector<iceberg::Field> KeptFields(const iceberg::TableMetadata& table,
                                       const std::map<int, plan::Column>& kept) {
  std::vector<iceberg::Field> fields;
  fields.reserve(kept.size());
  for (const auto& entry : kept) fields.push_back(*table.FindField(entry.first));
  return fields;
}

SpreadDecisions::SpreadDecisions(const Decisions& decisions, const Spool& spool,
                                 work::Executor& executor)
    : decisions_(decisions), spool_(spool), executor_(executor), by_id_(executor) {
  const auto select = [&](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT {0} AS row_id, {1} FROM ({2}) WHERE {0} IS NOT NULL",
                  plan::ColumnName(decisions.row_id.id), plan::ColumnName(decisions.action.id),
                  spool.Read(reader, {decisions.row_id, decisions.action}, batch));
  };
  if (spool.files().empty() || decisions.files.empty()) return;
  by_id_ = Gather(executor.Batches(spool.files()), select, {.order = {"row_id"}}, executor)
               .ByBatches("row_id", DeletionBatches(decisions.files, executor), executor);
}

std::vector<Row> SpreadDecisions::Survey(
    const std::function<std::string(const std::string&)>& select, bool with_new_rows) const {
  const std::string id = plan::ColumnName(decisions_.row_id.id);
  const auto of_stored = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return work::Unit{reader.Finish(select(Format("SELECT *, row_id AS {} FROM ({})", id,
                                                  by_id_.SelectBatch(reader, "row_id", batch))))};
  };
  const auto of_new = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return work::Unit{reader.Finish(
        select(Format("FROM ({}) WHERE {} IS NULL",
                      spool_.Read(reader, {decisions_.row_id, decisions_.action}, batch), id)))};
  };
  std::vector<work::Piece> pieces;
  if (by_id_.Rows() > 0) {
    pieces = work::PiecesOf(DeletionBatches(decisions_.files, executor_), of_stored);
  }
  if (with_new_rows) pieces.append_range(work::PiecesOf(executor_.Batches(spool_.files()), of_new));
  return executor_.Run(std::move(pieces)).rows;
}

RowChooser SpreadDecisions::Chooser(const TouchedFiles& touched,
                                    const std::string& condition) const {
  std::vector<Slice> ranges;
  for (const scan::Batch& batch : DeletionBatches(touched.inputs, executor_)) {
    ranges.push_back(OriginalIds(touched, batch));
  }
  const Exchange ids = ranges.empty() ? by_id_ : by_id_.ByRanges("row_id", ranges, executor_);
  return [ids, &touched, condition](scan::Reader& reader, const scan::Batch& batch) {
    return Format(
        "SELECT (v1 << {0}) + (decided.row_id & {1}) AS row_id "
        "FROM ({2}) AS decided JOIN ({3}) ON decided.row_id >> {0} = v0 WHERE {4}",
        scan::kPositionBits, kPositionMask, ids.Read(reader, OriginalIds(touched, batch), "row_id"),
        BothIndexes(reader, touched, batch), condition);
  };
}

plan::NodePtr SpreadDecisions::NewRows(const iceberg::TableMetadata& table,
                                       const TouchedFiles& touched, const plan::ExprPtr& condition,
                                       bool has_repeats, const std::map<int, plan::Column>& kept,
                                       plan::ColumnId& next_id) const {
  const auto fresh = [&] { return plan::Column{.id = next_id++, .type = kBigInt}; };
  const auto equal = [](const plan::Column& a, const plan::Column& b) {
    return plan::MakeCall("=", {plan::MakeColumn(a), plan::MakeColumn(b)});
  };
  const plan::Column place = fresh();
  plan::NodePtr rows = plan::MakeFilter(spool_.Scan(decisions_.root->columns, place), condition);
  if (has_repeats) {
    const plan::AggregateCall first =
        plan::MakeAggregate("min", {plan::MakeColumn(place)}, fresh().id);
    const plan::NodePtr firsts =
        plan::MakeAggregation(spool_.Scan({decisions_.row_id}, place),
                              {{{fresh(), plan::MakeColumn(decisions_.row_id)}}, {first}});
    rows = plan::MakeJoin(plan::JoinKind::kSemi, rows, firsts, equal(place, first.column));
  }
  if (kept.empty()) return rows;
  const plan::Column stored_id = fresh();
  return plan::MakeJoin(plan::JoinKind::kLeft, rows, KeptScan(table, touched, kept, stored_id),
                        equal(decisions_.row_id, stored_id));
}

}  // namespace freshet::table
