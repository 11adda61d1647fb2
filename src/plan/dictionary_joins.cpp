// Puts a join with the dictionary beneath each operator that calls dict_mapping or dict_encode.

#include <algorithm>
#include <span>
#include <utility>

#include "plan/calls.h"
#include "plan/dictionaries.h"
#include "plan/rewrite/builder.h"
#include "plan/unused_columns.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

bool Reads(const ExprPtr& expr, const Node& node) {
  const std::set<ColumnId> used = ColumnsUsed(expr);
  return std::ranges::any_of(node.columns, [&](const Column& c) { return used.contains(c.id); });
}

bool Gives(const Node& node, ColumnId column) {
  return std::ranges::contains(node.columns, column, &Column::id);
}

bool IsCorrelated(const NodePtr& node) {
  return !ColumnsUsed(MakeSubquery(ExprKind::kExists, node)).empty();
}

// The same rows, with the conjuncts that look up keys tested after the others. So those keep rows
// from being looked up, and a key may come from both sides of an inner join. Null if there is
// nothing to separate.
NodePtr WithLookupsLast(const Node& node) {
  const auto* filter = node.As<Filter>();
  const auto* join = node.As<Join>();
  if (!filter && !(join && join->kind == JoinKind::kInner)) return nullptr;
  const auto must_wait = [&](const ExprPtr& conjunct) {
    if (filter) return HasLookup(conjunct);
    bool needs_both = false;
    ReplaceExprs(conjunct, [&](const ExprPtr& part) {
      needs_both |= part->lookup && Reads(part, *node.inputs[0]) && Reads(part, *node.inputs[1]);
      return nullptr;
    });
    return needs_both;
  };
  std::vector<ExprPtr> first, last;
  for (const ExprPtr& conjunct : Conjuncts(filter ? filter->condition : join->condition)) {
    (must_wait(conjunct) ? last : first).push_back(conjunct);
  }
  if (last.empty() || (filter && first.empty())) return nullptr;
  Operator op = node.op;
  ChangeExprs(op, [&](ExprPtr& condition) { condition = AllOf(first); });
  return MakeFilter(MakeNode(std::move(op), node.inputs), AllOf(std::move(last)),
                    filter ? filter->clause : "ON");
}

// The engine works out an aggregate's arguments for the rows that its FILTER leaves out too, and a
// key of those must not fail the query.
void GuardLookups(AggregateCall& call) {
  if (!call.filter || IsVolatile(call.filter) || HasSubquery(call.filter)) return;
  const auto guard = [&](ExprPtr& expr) {
    if (HasLookup(expr)) expr = MakeCall("if", {call.filter, expr, MakeNull(expr->type)});
  };
  std::ranges::for_each(call.args, guard);
  std::ranges::for_each(call.order, guard, &SortKey::expr);
}

void GuardAggregates(Operator& op) {
  if (auto* aggregate = std::get_if<Aggregate>(&op)) {
    std::ranges::for_each(aggregate->calls, GuardLookups);
  } else if (auto* window = std::get_if<Window>(&op)) {
    std::ranges::for_each(window->calls, GuardLookups, &WindowCall::call);
  }
}

class Joiner {
 public:
  explicit Joiner(ColumnId& next_column_id) : next_column_id_(next_column_id) {}

  NodePtr Rewrite(const NodePtr& node) {
    if (const NodePtr separated = WithLookupsLast(*node)) return Rewrite(separated);
    if (const NodePtr lifted = WithCellsLifted(*node)) return Rewrite(lifted);
    std::vector<NodePtr> inputs = node->inputs;
    for (NodePtr& input : inputs) input = Rewrite(input);
    Operator op = node->op;
    GuardAggregates(op);
    ChangeExprs(op, [&](ExprPtr& expr) {
      expr = Rewrite(inputs.empty() && HasLookup(expr) ? AsSubquery(expr) : expr, inputs);
    });
    const NodePtr result = MakeNode(std::move(op), std::move(inputs), node->columns);
    // Elsewhere the dictionary's columns pass on, for equal calls further up.
    return node->As<Join>() || node->As<Sort>() ? Keep(result, node->columns) : result;
  }

 private:
  // A join that has been made.
  struct Joined {
    LookupCall call;
    std::vector<ExprPtr> written_keys, keys;  // The latter are columns.
    NodePtr scan;                             // Has all of the dictionary's columns.
  };

  Column NewColumn(std::string name, Type type) {
    return {next_column_id_++, std::move(name), type};
  }

  // If a column of VALUES has cells that are calls, the same rows from one call above them, so that
  // a thousand cells take one join. Otherwise null.
  NodePtr WithCellsLifted(const Node& node) {
    const auto* values = node.As<Values>();
    if (!values) return nullptr;
    for (const std::vector<ExprPtr>& row : values->rows) {
      const auto call =
          std::ranges::find_if(row, [](auto& cell) { return cell->lookup != nullptr; });
      if (call != row.end()) return Lift(node, call - row.begin(), **call);
    }
    return nullptr;
  }

  // Each row gets cells that say whether it has such a call at `index`, and on which keys.
  NodePtr Lift(const Node& node, size_t index, const Expr& call) {
    std::vector<Column> columns = node.columns;
    const ExprPtr otherwise = MakeColumn(columns[index] = NewColumn("value", call.type));
    const ExprPtr has_call = MakeColumn(columns.emplace_back(NewColumn("has call", kBoolean)));
    std::vector<ExprPtr> keys, no_keys;
    for (const ExprPtr& key : call.args) {
      keys.push_back(MakeColumn(columns.emplace_back(NewColumn("key", key->type))));
      no_keys.push_back(MakeNull(key->type));
    }
    Values values = *node.As<Values>();
    for (std::vector<ExprPtr>& row : values.rows) {
      const ExprPtr cell = row[index];
      const bool is_call = cell->lookup && *cell->lookup == *call.lookup;
      if (is_call) row[index] = MakeNull(call.type);
      row.push_back(MakeLiteral(is_call, kBoolean));
      row.append_range(is_call ? cell->args : no_keys);
    }
    std::vector<NamedExpr> items = PassOn(node.columns);
    items[index].expr = MakeCall("if", {has_call, MakeLookup(*call.lookup, keys), otherwise});
    return MakeProject(MakeNode(std::move(values), {}, std::move(columns)), std::move(items));
  }

  // For any other cell with a call, since it has no input to join with.
  ExprPtr AsSubquery(const ExprPtr& cell) {
    const NodePtr one_row = MakeNode(Values{{std::vector<ExprPtr>()}}, {});
    return MakeSubquery(ExprKind::kScalarSubquery,
                        MakeProject(one_row, {{NewColumn("value", cell->type), cell}}));
  }

  // `expr` is over `inputs`, which get the joins.
  ExprPtr Rewrite(ExprPtr expr, std::span<NodePtr> inputs) {
    // A subquery's call on just this query's columns is made here, where it is not correlated.
    expr = ReplaceExprs(expr, [&](const ExprPtr& part) -> ExprPtr {
      const auto has_keys = [&](const NodePtr& input) {
        return Reads(part, *input) && UsesOnly(part, IdsOf(input->columns));
      };
      return part->lookup && std::ranges::any_of(inputs, has_keys) ? Result(part, inputs) : nullptr;
    });
    return ReplaceExprs(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (part->lookup) return Result(part, inputs);
      if (!part->subquery) return nullptr;
      return MakeSubquery(part->kind, Rewrite(part->subquery), RewriteEach(part->args, inputs));
    });
  }

  std::vector<ExprPtr> RewriteEach(std::vector<ExprPtr> exprs, std::span<NodePtr> inputs) {
    for (ExprPtr& expr : exprs) expr = Rewrite(expr, inputs);
    return exprs;
  }

  ExprPtr Result(const ExprPtr& expr, std::span<NodePtr> inputs) {
    const LookupCall& call = *expr->lookup;
    const std::vector<ExprPtr> keys = RewriteEach(expr->args, inputs);
    const auto gives_keys = [&](const NodePtr& input) {
      return std::ranges::any_of(keys, [&](const ExprPtr& key) { return Reads(key, *input); });
    };
    if (std::ranges::count_if(inputs, gives_keys) > 1) {
      Fail(ErrorKind::kUnsupported,
           "In the ON of an outer, semi or anti join, a dictionary's key cannot come from both "
           "sides");
    }
    const Joined& joined =
        JoinWith(call, keys, inputs[gives_keys(inputs.back()) ? inputs.size() - 1 : 0]);
    const std::vector<Column>& found = joined.scan->columns;
    const int witness = call.value == call.dictionary.id ? call.value : call.dictionary.key.front();
    return LookupResult(call, joined.keys, MakeColumn(found[call.value]),
                        MakeColumn(found[witness]));
  }

  const Joined& JoinWith(const LookupCall& call, const std::vector<ExprPtr>& keys, NodePtr& input) {
    for (const Joined& earlier : joined_) {
      if (earlier.call.dictionary == call.dictionary && earlier.call.lookup == call.lookup &&
          std::ranges::equal(earlier.written_keys, keys, SameExpr) &&
          std::ranges::none_of(keys, IsVolatile) && Gives(*input, earlier.scan->columns[0].id)) {
        return earlier;
      }
    }
    Joined& joined = joined_.emplace_back(call, keys, AsColumns(keys, input), ScanOf(call));
    if (call.lookup == Lookup::kEncoding && IsCorrelated(input)) {
      Fail(ErrorKind::kUnsupported,
           "dict_encode is not supported on rows that depend on an outer query");
    }
    std::vector<ExprPtr> equalities;
    equalities.reserve(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      const Column& stored = joined.scan->columns[call.dictionary.key[i]];
      equalities.push_back(MakeCall("=", {joined.keys[i], MakeColumn(stored)}));
    }
    input = MakeJoin(JoinKind::kLeft, input, joined.scan, AllOf(std::move(equalities)));
    return joined;
  }

  std::vector<ExprPtr> AsColumns(std::vector<ExprPtr> keys, NodePtr& input) {
    std::vector<NamedExpr> computed;
    for (ExprPtr& key : keys) {
      if (key->kind == ExprKind::kColumn && Gives(*input, key->column)) continue;
      key = MakeColumn(computed.emplace_back(NewColumn("key", key->type), key).column);
    }
    input = Extend(input, computed);
    return keys;
  }

  NodePtr ScanOf(const LookupCall& call) {
    Scan scan{.source = call.dictionary.source, .lookup = call.lookup};
    std::vector<Column> columns;
    for (const SourceColumn& column : scan.source->columns) {
      scan.source_columns.push_back(static_cast<int>(columns.size()));
      columns.push_back(NewColumn(column.name, column.type));
    }
    return MakeNode(std::move(scan), {}, std::move(columns));
  }

  ColumnId& next_column_id_;
  std::vector<Joined> joined_;
};

}  // namespace

NodePtr JoinDictionaries(const NodePtr& root, ColumnId& next_column_id) {
  bool has_calls = false;
  VisitNodes(*root,
             [&](const Node& node) { has_calls |= std::ranges::any_of(ExprsOf(node), HasLookup); });
  return has_calls ? DropUnusedColumns(Joiner(next_column_id).Rewrite(root)) : root;
}

}  // namespace freshet::plan
