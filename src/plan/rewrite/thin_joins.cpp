// filter(S) join A join B = filter(S) join (A semi join filter(S)) join (B semi join filter(S)),
// if all three are joined on one key.

#include "plan/rewrite/thin_joins.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "plan/calls.h"
#include "plan/rewrite/builder.h"
#include "plan/rewrite/conditions.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

constexpr int64_t kLeastThinnedRows = 1'000'000;
// The filtered table is read once more for each one that it thins, so it must be the smaller.
constexpr int64_t kLeastSizeRatio = 2;
constexpr int64_t kLeastThinning = 10;

struct KeyedScan {
  NodePtr scan;
  Column key;
};

// The inner joins under one Filter.
class JoinThinner {
 public:
  JoinThinner(const NodePtr& filter, const RowCounter& counter, std::function<ColumnMaker&()> maker)
      : filter_(filter),
        counter_(counter),
        maker_(std::move(maker)),
        conjuncts_(Conjuncts(filter->As<Filter>()->condition)) {
    Collect(filter->inputs[0]);
  }

  NodePtr Thinned() {
    if (scans_.size() < 3) return filter_;
    for (const NodePtr& scan : scans_) {
      const ExprPtr condition = OwnCondition(*scan);
      if (!condition) continue;
      for (const Column& key : scan->columns) ThinBy(scan, condition, key);
    }
    return thinned_.empty() ? filter_ : WithInputs(*filter_, {Rebuilt(filter_->inputs[0])});
  }

 private:
  static bool IsInnerJoin(const Node& node) {
    return node.As<Join>() && node.As<Join>()->kind == JoinKind::kInner;
  }

  void Collect(const NodePtr& node) {
    if (node->As<Scan>()) scans_.push_back(node);
    if (!IsInnerJoin(*node)) return;
    conjuncts_.append_range(Conjuncts(node->As<Join>()->condition));
    for (const NodePtr& input : node->inputs) Collect(input);
  }

  NodePtr Rebuilt(const NodePtr& node) const {
    if (const auto found = thinned_.find(node.get()); found != thinned_.end()) return found->second;
    if (!IsInnerJoin(*node)) return node;
    return WithInputs(*node, {Rebuilt(node->inputs[0]), Rebuilt(node->inputs[1])});
  }

  // What the scan's rows must satisfy by themselves, and can be tested twice. May be null.
  ExprPtr OwnCondition(const Node& scan) const {
    const std::set<ColumnId> columns = IdsOf(scan.columns);
    std::vector<ExprPtr> own = conjuncts_;
    std::erase_if(own, [&](const ExprPtr& test) {
      return !UsesOnly(test, columns) || ColumnsUsed(test).empty() || HasSubquery(test) ||
             CanFail(test);
    });
    return AllOf(std::move(own));
  }

  std::set<ColumnId> ColumnsEqualTo(const Column& key) const {
    // Equality need not be transitive where a type is converted.
    const auto is_column = [&](const ExprPtr& expr) {
      return expr->kind == ExprKind::kColumn && expr->type == key.type;
    };
    std::set<ColumnId> equal = {key.id};
    for (size_t known = 0; std::exchange(known, equal.size()) < equal.size();) {
      for (const ExprPtr& test : conjuncts_) {
        if (!IsCall(*test, "=") || !std::ranges::all_of(test->args, is_column)) continue;
        const ColumnId left = test->args[0]->column, right = test->args[1]->column;
        if (equal.contains(left) || equal.contains(right)) equal.insert({left, right});
      }
    }
    return equal;
  }

  // The other scans that are joined on the key, and large enough to thin by `scan`.
  std::vector<KeyedScan> LargeScansOn(const NodePtr& scan, const Column& key) const {
    const std::set<ColumnId> equal = ColumnsEqualTo(key);
    std::vector<KeyedScan> found;
    for (const NodePtr& other : scans_) {
      const auto column = std::ranges::find_if(
          other->columns, [&](const Column& candidate) { return equal.contains(candidate.id); });
      if (other == scan || column == other->columns.end()) continue;
      if (!thinned_.contains(other.get())) found.push_back({other, *column});
    }
    if (found.size() < 2) return {};
    const std::optional<int64_t> rows = counter_.estimate(*filter_, *scan);
    if (!rows) return {};
    const int64_t least = std::max(kLeastThinnedRows, kLeastSizeRatio * *rows);
    std::erase_if(found, [&](const KeyedScan& other) {
      return counter_.estimate(*filter_, *other.scan).value_or(0) < least;
    });
    return found;
  }

  bool KeepsLittle(const NodePtr& scan, const NodePtr& kept) const {
    const Aggregate count{.calls = {MakeAggregate("count", {}, maker_().Make(kBigInt).id)}};
    return counter_.run(MakeAggregation(kept, count)) * kLeastThinning <=
           counter_.estimate(*scan, *scan).value_or(0);
  }

  void ThinBy(const NodePtr& scan, const ExprPtr& condition, const Column& key) {
    const std::vector<KeyedScan> large = LargeScansOn(scan, key);
    // A copy of the scan, so that its files are pruned for this use alone.
    const auto kept = [&] { return Where(std::make_shared<Node>(*scan), condition); };
    if (large.size() < 2 || !KeepsLittle(scan, kept())) return;
    for (const auto& [other, other_key] : large) {
      const NodePtr keys = MakeProject(kept(), {maker_().Name(MakeColumn(key))});
      const ExprPtr matches = MakeCall("=", {MakeColumn(other_key), MakeColumn(keys->columns[0])});
      thinned_[other.get()] = MakeJoin(JoinKind::kSemi, other, keys, matches);
    }
  }

  const NodePtr filter_;
  const RowCounter& counter_;
  const std::function<ColumnMaker&()> maker_;
  std::vector<ExprPtr> conjuncts_;
  std::vector<NodePtr> scans_;
  std::map<const Node*, NodePtr> thinned_;
};

}  // namespace

NodePtr ThinJoins(const NodePtr& root, const RowCounter& counter) {
  std::optional<ColumnMaker> maker;  // Few queries need one, and making it walks the tree.
  const auto get_maker = [&]() -> ColumnMaker& {
    return maker ? *maker : maker.emplace(FirstUnusedId(*root));
  };
  return ReplaceNodes(root, [&](const NodePtr& node) {
    if (!node->As<Filter>() || !node->inputs[0]->As<Join>()) return node;
    return JoinThinner(node, counter, get_maker).Thinned();
  });
}

}  // namespace freshet::plan
