#include "view/delta/aggregate_groups.h"

#include <memory>

#include "base/format.h"
#include "plan/printer.h"
#include "scan/repeated.h"

namespace freshet::view {
namespace {

using plan::ColumnName;

Feed KeysOf(const plan::Aggregate& aggregate, const Feed& change, const table::StaleRows& stale,
            Workspace& workspace) {
  std::vector<plan::Column> columns;
  columns.reserve(aggregate.keys.size());
  std::string terms;
  for (const plan::NamedExpr& key : aggregate.keys) {
    columns.push_back(workspace.maker().Make(key.column.type));
    terms += Format("{} AS {}, ", plan::PrintExpr(key.expr), ColumnName(columns.back().id));
  }
  work::Executor& executor = workspace.executor();
  const Spool spool(executor, std::move(columns));
  const auto write = [&](const scan::Batch& batch) {
    scan::Reader reader;
    std::string keys = Format("SELECT {}1::BIGINT AS weight FROM ({}) JOIN ({}) USING (row_id)",
                              terms, change.read(reader, batch), stale(reader, batch));
    reader.AddSetup(engine::kKeepJoinOrder);
    return spool.Write(reader.Finish(std::move(keys)));
  };
  return spool.Finish(executor.Run(work::PiecesOf(executor.Batches(change.inputs()), write)));
}

// The query that makes the calls, over rows with `hi` and `lo`.
class GroupQuery {
 public:
  GroupQuery(std::vector<plan::Column> columns, bool has_keys,
             std::span<const AggregateState::FreshCall> calls, plan::ColumnMaker& maker) {
    const plan::Column hi = maker.Make(kBigInt), lo = maker.Make(kBigInt);
    inputs_ = Format("{}hi AS {}, lo AS {}", table::FromSpooled(columns), ColumnName(hi.id),
                     ColumnName(lo.id));
    columns.append_range(std::vector{hi, lo});

    // Without keys there is a row even if there is no input.
    plan::Aggregate aggregate;
    outputs_ = "0::BIGINT AS hi, 0::BIGINT AS lo";
    if (has_keys) {
      aggregate.keys = {maker.Name(plan::MakeColumn(hi)), maker.Name(plan::MakeColumn(lo))};
      outputs_ = Format("{} AS hi, {} AS lo", ColumnName(aggregate.keys[0].column.id),
                        ColumnName(aggregate.keys[1].column.id));
    }
    for (const auto& [name, type, call] : calls) {
      aggregate.calls.push_back(call);
      outputs_ +=
          Format(", CAST({} AS {}) AS {}", ColumnName(call.column.id), plan::PrintType(type), name);
    }
    root_ = plan::MakeAggregation(plan::MakeNode(plan::Scan(), {}, std::move(columns)),
                                  std::move(aggregate));
  }

  std::string Over(const std::string& rows) const {
    const auto scan = [&](const plan::Node&) {
      return Format("SELECT {} FROM ({})", inputs_, rows);
    };
    return Format("SELECT {} FROM ({})", outputs_, plan::PrintQuery(*root_, scan));
  }

 private:
  std::string inputs_, outputs_;
  plan::NodePtr root_;
};

// The extremes of each group, from those of its parts.
std::string SelectExtremes(const table::MergeSpec& spec, const std::string& parts) {
  std::string extremes;
  for (size_t i = 0; i < spec.extremes.size(); ++i) {
    extremes += Format(", {0}({1}) AS {1}", spec.extremes[i].is_greatest ? "max" : "min",
                       table::ExtremeName(i));
  }
  if (spec.shape == table::MergeShape::kSingleRow)
    return Format("SELECT 0::BIGINT AS hi, 0::BIGINT AS lo{} FROM ({})", extremes, parts);
  return Format("SELECT hi, lo{} FROM ({}) GROUP BY hi, lo", extremes, parts);
}

}  // namespace

Feed RowsOfGroups(const plan::Node& aggregate, const Stage::Run& run, const Feed& change,
                  const table::StaleRows& stale) {
  if (run.is_build) return change;
  const plan::NodePtr& input = aggregate.inputs.front();
  const auto& op = *aggregate.As<plan::Aggregate>();
  if (op.keys.empty()) {
    run.evaluator.NoteWholeRead(*input, "an aggregate without GROUP BY had to be recomputed");
    return run.evaluator.PresentFeed(input);
  }
  std::vector<plan::ExprPtr> key;
  key.reserve(op.keys.size());
  for (const plan::NamedExpr& part : op.keys) key.push_back(part.expr);
  return run.evaluator.RowsWithKeys(
      input, key, KeysOf(op, change, stale, run.evaluator.workspace()), "GROUP BY");
}

table::Recomputation RecomputeGroups(const Feed& rows, const AddFingerprint& add_fingerprint,
                                     std::span<const AggregateState::FreshCall> calls,
                                     const table::MergeSpec& spec, Workspace& workspace) {
  const GroupQuery query(rows.columns, add_fingerprint != nullptr, calls, workspace.maker());
  // Each batch then reduces its own rows, so that no worker has to take all those of a hot key.
  const bool is_in_parts = workspace.executor().is_spread() && spec.recomputed_values == 0;
  const auto read = [=](scan::Reader& reader, const scan::Batch& batch) {
    std::string select = rows.read(reader, batch);
    if (!batch.OnlyAdds()) select = scan::Repeated(select, "weight");
    select = Format("SELECT {}hi, lo FROM ({})", table::ToSpooled(rows.columns),
                    add_fingerprint
                        ? add_fingerprint(select)
                        : Format("SELECT *, 0::BIGINT AS hi, 0::BIGINT AS lo FROM ({})", select));
    return is_in_parts ? query.Over(select) : select;
  };
  const auto prepare = [=, &spec, &workspace](int64_t slices) -> table::Recomputation::Select {
    // Its copy of `read` keeps the feed's files.
    const auto sliced = std::make_shared<const table::SlicedRows>(rows.inputs(), read, slices,
                                                                  workspace.executor());
    return [=, &spec](scan::Reader& reader, const table::Slice& slice) {
      const std::string select = sliced->Read(reader, slice);
      return is_in_parts ? SelectExtremes(spec, select) : query.Over(select);
    };
  };
  return {rows.Rows(), prepare};
}

}  // namespace freshet::view
