#include "view/delta/aggregate.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;

ExprPtr NullOf(Type type) { return plan::MakeLiteral({}, type); }

// The column of the node below the linear operators that `id` merely passes on, if it does.
std::optional<plan::ColumnId> Origin(const plan::Node& node, plan::ColumnId id) {
  if (&BelowLinear(node) == &node) return id;
  if (const auto* project = node.As<plan::Project>()) {
    const auto item =
        std::ranges::find(project->items, id, [](const auto& i) { return i.column.id; });
    if (item->expr->kind != plan::ExprKind::kColumn) return std::nullopt;
    id = item->expr->column;
  }
  return Origin(*node.inputs.front(), id);
}

class AggregatePlan final : public DeltaPlan {
 public:
  AggregatePlan(const plan::BoundQuery& query, const iceberg::Schema& schema, int64_t seed)
      : DeltaPlan(query, schema, seed),
        node_(BelowLinear(*query.root)),
        aggregate_(*node_.As<plan::Aggregate>()),
        next_id_(query.next_column_id) {
    TallyOf(Tally::kCount, nullptr);
    for (const plan::AggregateCall& call : aggregate_.calls) results_.push_back(Finalize(call));
  }

  std::vector<iceberg::DataFile> Apply(const ChangeReader& read,
                                       std::span<const scan::Input> change,
                                       std::vector<scan::Input> stored, const table::Sink& sink,
                                       work::Executor& executor, double share) const override {
    try {
      return Merge(read, change, stored, sink, executor, share, /*narrow=*/true);
    } catch (const Error& error) {
      // Part of a sum, or a change to one, can overflow though the sum itself does not.
      if (error.kind() != ErrorKind::kOverflow) throw;
      return Merge(read, change, stored, sink, executor, 0, /*narrow=*/false);
    }
  }

 private:
  // `narrow` adds up changes to integers in 64 bits, which is much faster.
  std::vector<iceberg::DataFile> Merge(const ChangeReader& read,
                                       std::span<const scan::Input> change,
                                       const std::vector<scan::Input>& stored,
                                       const table::Sink& sink, work::Executor& executor,
                                       double share, bool narrow) const {
    table::MergeSpec spec = NewSpec(aggregate_.keys.empty() ? table::MergeShape::kSingleRow
                                                            : table::MergeShape::kGroups);
    for (const Tally& tally : tallies_) {
      table::Counter& counter = spec.counters.emplace_back(tally.counter);
      if (narrow && tally.kind == Tally::kSum && tally.argument->type.kind <= TypeKind::kBigInt) {
        counter.change_type = kBigInt;
      }
    }
    const auto input = [&](scan::Reader& reader, const scan::Batch& batch) {
      return ChangeOf(*node_.inputs.front(), read(reader, batch));
    };
    spec.summarize = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Summarize(spec, input(reader, batch), batch.OnlyAdds());
    };
    spec.build = [&](scan::Reader& reader, const scan::Batch& batch, const std::string& merged) {
      return Build(aggregate_.keys.empty()
                       ? Format("({})", merged)
                       : Format("({}) JOIN ({}) USING (row_id)", input(reader, batch), merged));
    };
    return table::KeyedMerge(spec, change, stored, sink, executor, share);
  }

  // One of n, c and s.
  struct Tally {
    enum Kind { kCount, kSum } kind;
    ExprPtr argument;  // Null for n.
    table::Counter counter;
    plan::Column value;  // Stands for it in `results_`.
  };

  // Equal tallies are shared between calls. `shown` is a column of the view that equals this one
  // except for being NULL in place of zero, and so saves a hidden column.
  ExprPtr TallyOf(Tally::Kind kind, const ExprPtr& argument,
                  const iceberg::Field* shown = nullptr) {
    for (const Tally& tally : tallies_) {
      const bool same = argument && tally.argument ? plan::SameExpr(argument, tally.argument)
                                                   : argument == tally.argument;
      if (same && tally.kind == kind) return plan::MakeColumn(tally.value);
    }
    Type type = kBigInt;
    if (kind == Tally::kSum) {
      type = argument->type.IsFloating() ? kVarbinary
                                         : Type::Decimal(Type::kMaxPrecision, argument->type.scale);
    }
    const bool reuse = shown && type != kVarbinary && shown->type.scale == type.scale;
    const iceberg::Field stored =
        reuse ? *shown : AddHidden(table::CounterName(tallies_.size()), type);
    const plan::Column value{next_id_++, "",
                             type == kVarbinary ? kDouble : *iceberg::SqlType(stored)};
    tallies_.push_back({kind, argument, {type, stored}, value});
    return plan::MakeColumn(value);
  }

  const iceberg::Field* ShownAs(const plan::AggregateCall& call) const {
    for (size_t i = 0; i < schema_.fields.size(); ++i) {
      if (Origin(*query_.root, query_.root->columns[i].id) == call.column.id)
        return &schema_.fields[i];
    }
    return nullptr;
  }

  // The call's value in terms of tallies.
  ExprPtr Finalize(const plan::AggregateCall& call) {
    ExprPtr argument = call.args.empty() ? nullptr : call.args.front();
    if (call.filter) {
      if (!argument) argument = plan::MakeLiteral(true, kBoolean);
      argument = plan::MakeCall("if", {call.filter, argument, NullOf(argument->type)});
    }
    const std::string& name = plan::FunctionName(call.function);
    ExprPtr count = TallyOf(Tally::kCount, argument);
    if (name == "count") return count;

    const Type type = call.column.type;
    const ExprPtr sum = TallyOf(Tally::kSum, argument, name == "sum" ? ShownAs(call) : nullptr);
    if (name == "avg") {
      return plan::MakeStrictCast(
          plan::MakeCall("/", {type == kDouble ? plan::MakeCast(sum, kDouble) : sum, count}), type);
    }
    const ExprPtr has_values = plan::MakeCall(">", {count, plan::MakeLiteral(int64_t{0}, kBigInt)});
    return plan::MakeCall("if", {has_values, plan::MakeStrictCast(sum, type), NullOf(type)});
  }

  static std::string PrintChange(const Tally& tally, Type type, bool only_adds) {
    const std::string x = tally.argument ? plan::PrintExpr(tally.argument) : "1";
    if (tally.kind == Tally::kCount) {
      return only_adds ? Format("count({})", x)
                       : Format("freshet_sum(({} IS NOT NULL)::BIGINT, weight)", x);
    }
    if (type == kVarbinary) return Format("freshet_exact_sum(CAST({} AS DOUBLE), weight)", x);
    if (type == kBigInt) return Format("freshet_sum(CAST({} AS BIGINT), weight)", x);
    const std::string wide = plan::PrintType(type);
    return only_adds ? Format("sum({})::{}", x, wide)
                     : Format("sum(CAST({0} AS {1}) * weight)::{1}", x, wide);
  }

  std::string Summarize(const table::MergeSpec& spec, const std::string& change,
                        bool only_adds) const {
    std::vector<std::string> keys, changes;
    for (const Tally& tally : tallies_) {
      changes.push_back(Format(
          "{} AS {}", PrintChange(tally, spec.counters[changes.size()].change_type, only_adds),
          table::CounterName(changes.size())));
    }
    if (aggregate_.keys.empty()) {
      return Format("SELECT 0::BIGINT AS hi, 0::BIGINT AS lo, 0::BIGINT AS row_id, {} FROM ({})",
                    Join(changes, ", "), change);
    }
    for (const plan::NamedExpr& key : aggregate_.keys) keys.push_back(plan::PrintExpr(key.expr));
    return Format("SELECT hi, lo, min(row_id) AS row_id, {} FROM ({}) GROUP BY hi, lo",
                  Join(changes, ", "), WithFingerprint(keys, change));
  }

  // `from` has one input row of each group, beside the group's new tallies.
  std::string Build(const std::string& from) const {
    std::vector<Rider> riders = {{"hi", kBigInt}, {"lo", kBigInt}};
    std::string values, columns, state;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const iceberg::Field& stored = tallies_[i].counter.stored;
      const Type type = *iceberg::SqlType(stored);
      const std::string name = table::CounterName(i);
      riders.push_back({name, type});
      values += Format(", {}({}) AS {}", type == kVarbinary ? "freshet_exact_value" : "", name,
                       plan::ColumnName(tallies_[i].value.id));
      if (!schema_.FindField(stored.id))
        state += Format(", {} AS {}", name, scan::FieldName(stored.id));
    }
    for (size_t i = 0, keys = aggregate_.keys.size(); i < node_.columns.size(); ++i) {
      columns += Format(", {} AS {}",
                        plan::PrintExpr(i < keys ? aggregate_.keys[i].expr : results_[i - keys]),
                        plan::ColumnName(node_.columns[i].id));
    }
    const std::string groups = Format(
        "SELECT {}{} FROM (SELECT *{} FROM {})",
        Join(riders, ", ", [](const Rider& rider) { return rider.name; }), columns, values, from);
    return Format("SELECT {}{} FROM ({})", StoredColumns(), state,
                  ApplyLinear(*query_.root, next_id_, groups, riders));
  }

  const plan::Node& node_;
  const plan::Aggregate& aggregate_;
  plan::ColumnId next_id_;
  std::vector<Tally> tallies_;
  std::vector<ExprPtr> results_;  // One for each call.
};

}  // namespace

std::expected<std::shared_ptr<const DeltaPlan>, std::string> MakeAggregatePlan(
    const plan::BoundQuery& query, const iceberg::Schema& schema, int64_t fingerprint_seed) {
  const plan::Node* node = query.root.get();
  for (; !node->As<plan::Aggregate>(); node = node->inputs.front().get()) {
    // A group that is filtered out would have nowhere to keep its state.
    if (const auto* filter = node->As<plan::Filter>()) {
      return std::unexpected(filter->clause + " over an aggregate");
    }
  }
  for (const plan::AggregateCall& call : node->As<plan::Aggregate>()->calls) {
    const std::string& name = plan::FunctionName(call.function);
    if (call.distinct) return std::unexpected(Format("the aggregate {}(DISTINCT)", ToUpper(name)));
    if ((name != "count" && name != "sum" && name != "avg") || call.args.size() > 1) {
      return std::unexpected(Format("the aggregate {}", ToUpper(name)));
    }
  }
  return std::make_shared<AggregatePlan>(query, schema, fingerprint_seed);
}

}  // namespace freshet::view
