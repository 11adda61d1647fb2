#include "view/delta/aggregate.h"

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/repeated.h"
#include "view/delta/aggregate_groups.h"
#include "view/delta/aggregate_state.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

class AggregateStage final : public Stage {
 public:
  explicit AggregateStage(Shape shape)
      : Stage(std::move(shape)),
        node_(BelowLinear(*top_)),
        aggregate_(*node_.As<plan::Aggregate>()),
        state_(aggregate_,
               {std::bind_front(&AggregateStage::ShownAs, this),
                std::bind_front(&AggregateStage::AddHidden, this)},
               plan::ColumnMaker(plan::FirstUnusedId(*top_))) {
    for (const plan::NamedExpr& key : aggregate_.keys) keys_.push_back(plan::PrintExpr(key.expr));
  }

  const plan::NodePtr& input() const override { return node_.inputs.front(); }

  const AggregateState* groups() const override { return &state_; }

  std::string Describe() const override {
    if (aggregate_.calls.empty()) return "DISTINCT: a counter for each row";
    return Format("{}: {}", keys_.empty() ? "Aggregate without GROUP BY" : "GROUP BY",
                  state_.Describe());
  }

  std::vector<iceberg::DataFile> Apply(const Run& run) const override {
    // Counters cancel by themselves. For other state, a row's sign must mean what it says.
    const bool needs_net = !state_.HasOnlyCounters() && run.change.retracts && !run.change.is_net;
    const Feed change = needs_net ? run.evaluator.workspace().Net(run.change) : run.change;
    if (change.empty() && !run.is_build) return {};
    try {
      return Merge(run, change, run.share, /*narrow=*/true);
    } catch (const Error& error) {
      // Part of a sum, or a change to one, can overflow though the sum itself does not.
      if (error.kind() != ErrorKind::kOverflow) throw;
      return Merge(run, change, 0, /*narrow=*/false);
    }
  }

 private:
  std::vector<iceberg::DataFile> Merge(const Run& run, const Feed& change, double share,
                                       bool narrow) const {
    table::MergeSpec spec =
        NewSpec(keys_.empty() ? table::MergeShape::kSingleRow : table::MergeShape::kGroups);
    state_.Declare(spec, narrow);
    spec.retracts = change.retracts;
    spec.summarize = SummaryOf(change, spec);
    spec.recompute = [&](const table::StaleRows& stale) {
      AddFingerprint add_fingerprint;
      if (!keys_.empty()) {
        add_fingerprint = [this](const std::string& rows) { return WithFingerprint(keys_, rows); };
      }
      const Feed rows = RowsOfGroups(node_, run, change, stale);
      table::Recomputation fresh = RecomputeGroups(rows, add_fingerprint, state_.fresh_calls(),
                                                   spec, run.evaluator.workspace());
      fresh.inputs = rows.inputs();
      fresh.summarize = SummaryOf(rows, spec);
      return fresh;
    };
    spec.build = [&](scan::Reader& reader, const scan::Batch& batch,
                     const table::WithState& with_state) {
      return Build(with_state(keys_.empty() ? "" : change.read(reader, batch)), keys_);
    };
    spec.tally = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Format("SELECT hi, lo, row_id, {} FROM ({})", state_.PrintTally(batch.OnlyAdds()),
                    WithFingerprint(keys_, change.read(reader, batch)));
    };
    if (!spec.unions.empty()) CarryKeys(spec);
    return table::KeyedMerge(spec, change.inputs(), run.stored, run.sink, run.executor(), share);
  }

  // Rows with unions are written by key, so their keys come from the summaries.
  void CarryKeys(table::MergeSpec& spec) const {
    std::vector<std::string> terms;
    for (const plan::NamedExpr& key : aggregate_.keys) {
      const std::string name = Format("k{}", terms.size());
      spec.key_columns.push_back({name, table::SpooledType(key.column.type)});
      terms.push_back(Format("CAST({} AS {})", name, plan::PrintType(key.column.type)));
    }
    spec.finish = [this, terms](const std::string& merged) {
      return Build(Format("({})", merged), terms);
    };
  }

  // Its copy of the feed keeps the files.
  table::BatchSelect SummaryOf(const Feed& feed, const table::MergeSpec& spec) const {
    return [this, feed, &spec](scan::Reader& reader, const scan::Batch& batch) {
      std::string rows = feed.read(reader, batch);
      if (!batch.OnlyAdds() && state_.HasUnionOfCopies()) {
        rows = Format("SELECT * REPLACE (sign(weight)::BIGINT AS weight) FROM ({})",
                      scan::Repeated(rows, "abs(weight)"));
      }
      std::string changes = state_.PrintChanges(spec, batch.OnlyAdds());
      for (size_t i = 0; i < spec.key_columns.size(); ++i)
        changes += Format(", first({}) AS {}", keys_[i], spec.key_columns[i].sql);
      return Summarize(changes, rows);
    };
  }

  std::string Summarize(const std::string& changes, const std::string& rows) const {
    if (keys_.empty()) {
      return Format("SELECT 0::BIGINT AS hi, 0::BIGINT AS lo, 0::BIGINT AS row_id, {} FROM ({})",
                    changes, rows);
    }
    return Format("SELECT hi, lo, min(row_id) AS row_id, {} FROM ({}) GROUP BY hi, lo", changes,
                  WithFingerprint(keys_, rows));
  }

  // `from` has each group's new state, and what the terms of its `keys` are over.
  std::string Build(const std::string& from, const std::vector<std::string>& keys) const {
    std::vector<Rider> riders = {{"hi", kBigInt}, {"lo", kBigInt}};
    std::string columns, hidden;
    for (const auto& [name, stored] : state_.Parts()) {
      riders.push_back({name, *iceberg::SqlType(stored)});
      if (schema_.FindField(stored.id)) continue;
      hidden += Format(", {} AS {}", name, scan::FieldName(stored.id));
    }
    for (size_t i = 0; i < node_.columns.size(); ++i) {
      columns += Format(", {} AS {}", i < keys.size() ? keys[i] : state_.results()[i - keys.size()],
                        plan::ColumnName(node_.columns[i].id));
    }
    const std::string groups =
        Format("SELECT {}{} FROM ({})", Join(riders, ", ", [](const Rider& r) { return r.name; }),
               columns, state_.SelectValues(from));
    return Format("SELECT {}{} FROM ({})", StoredColumns(), hidden,
                  ApplyLinear(*top_, groups, riders));
  }

  const plan::Node& node_;
  const plan::Aggregate& aggregate_;
  const AggregateState state_;
  std::vector<std::string> keys_;  // Terms over the input.
};

}  // namespace

std::shared_ptr<const Stage> MakeAggregateStage(Stage::Shape shape) {
  return std::make_shared<AggregateStage>(std::move(shape));
}

}  // namespace freshet::view
