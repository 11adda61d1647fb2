#include "view/check_rows.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "plan/functions/function.h"
#include "plan/walk.h"
#include "scan/reader.h"
#include "view/hash_slice.h"

namespace freshet::view {
namespace {

// Rounding moves a result by a share of itself. Where terms cancel it is a share of those, for
// which the column's largest value has to stand.
constexpr double kShareOfValue = 1e-12, kShareOfLargest = 1e-15;

constexpr int kLongestValueShown = 200;

// Only under OVER are sums of doubles rounded at each step.
bool RoundsByOrder(const plan::WindowCall& window) {
  const std::string& name = window.call.function->names.front();
  if (name == "sum" || name == "avg") return window.call.args.front()->type == kDouble;
  return name.contains("var") || name.starts_with("stddev") || name == "corr";
}

// Adds the node's columns that are inexact, or are computed from such a one.
void Spread(const plan::Node& node, std::set<plan::ColumnId>& inexact) {
  const auto follow = [&](const plan::Column& column, const plan::ExprPtr& expr) {
    plan::VisitExprs(expr, [&](const plan::Expr& part) {
      if ((part.kind == plan::ExprKind::kColumn && inexact.contains(part.column)) ||
          (part.kind == plan::ExprKind::kScalarSubquery &&
           inexact.contains(part.subquery->columns.front().id))) {
        inexact.insert(column.id);
      }
    });
  };
  const auto follow_call = [&](const plan::AggregateCall& call) {
    for (const plan::ExprPtr& arg : call.args) follow(call.column, arg);
  };
  if (const auto* project = node.As<plan::Project>()) {
    for (const plan::NamedExpr& item : project->items) follow(item.column, item.expr);
  } else if (const auto* aggregate = node.As<plan::Aggregate>()) {
    for (const plan::NamedExpr& key : aggregate->keys) follow(key.column, key.expr);
    for (const plan::AggregateCall& call : aggregate->calls) follow_call(call);
  } else if (const auto* window = node.As<plan::Window>()) {
    for (const plan::WindowCall& call : window->calls) {
      if (RoundsByOrder(call)) inexact.insert(call.call.column.id);
      follow_call(call.call);
    }
  } else if (node.As<plan::SetOperation>()) {
    for (const plan::NodePtr& input : node.inputs) {
      for (size_t i = 0; i < node.columns.size(); ++i)
        follow(node.columns[i], plan::MakeColumn(input->columns[i]));
    }
  }
}

class Comparison {
 public:
  Comparison(const iceberg::TableMetadata& view, const table::Exchange& expected,
             std::span<const scan::Input> stored, const std::vector<bool>& is_inexact,
             work::Executor& executor)
      : view_(view),
        fields_(view.CurrentSchema().fields),
        expected_(expected),
        stored_(stored),
        executor_(executor),
        differences_(executor) {
    for (size_t i = 0; i < fields_.size(); ++i) {
      const std::string name = scan::FieldName(fields_[i].id);
      columns_ += (i == 0 ? "" : ", ") + name;
      if (is_inexact[i]) {
        inexact_.push_back(name);
      } else {
        exact_ += ", " + name;
      }
    }
  }

  RowDifferences Run(size_t most_examples) {
    differences_.Finish(executor_.Run({PieceOf({})}));
    if (differences_.Rows() == 0) return {};
    const Row totals = Ask(Format("SELECT sum(greatest(copies, 0))::BIGINT, "
                                  "sum(greatest(-copies, 0))::BIGINT FROM ({})",
                                  differences_.Select()))
                           .front();
    RowDifferences result{std::get<int64_t>(totals[0]), std::get<int64_t>(totals[1])};
    const std::string texts = Join(fields_, ", ", [](const iceberg::Field& field) {
      return Format("left({}::VARCHAR, {})", scan::FieldName(field.id), kLongestValueShown);
    });
    for (const Row& row : Ask(Format("SELECT {}, copies FROM ({}) ORDER BY {} LIMIT {}", texts,
                                     differences_.Select(), columns_, most_examples))) {
      result.examples.push_back({std::get<int64_t>(row.back()), Describe(row)});
    }
    return result;
  }

 private:
  std::vector<Row> Ask(const std::string& sql) {
    const auto unit = [&] { return work::Unit{{.select = sql}, work::RowsOutput()}; };
    return executor_.Run({{.unit = unit}}).rows;
  }

  std::string Describe(const Row& texts) const {
    return Join(fields_, ", ", [&](const iceberg::Field& field) {
      const Value& text = texts[&field - fields_.data()];
      if (IsNull(text)) return field.name + " = NULL";
      const char* quote = field.type.kind == iceberg::FieldKind::kString ? "'" : "";
      return Format("{0} = {1}{2}{1}", field.name, quote, std::get<std::string>(text));
    });
  }

  work::Piece PieceOf(HashSlice slice) const {
    return {.unit = [=, this] { return UnitOf(slice); },
            .split = [=, this] { return slice.Split([this](auto half) { return PieceOf(half); }); },
            .is_large = expected_.Rows() > executor_.rows_per_unit() / 4};
  }

  work::Unit UnitOf(HashSlice slice) const {
    scan::Reader reader;
    const std::string both =
        Format("SELECT {0}, 1 AS copies FROM ({1}) UNION ALL SELECT {0}, -1 FROM ({2})", columns_,
               expected_.Select(), reader.Read(view_, fields_, scan::Batch::All(stored_)));
    const std::string unequal = Net(slice.Of(both, exact_));
    return differences_.Write(reader.Finish(inexact_.empty() ? unequal : Net(Unpaired(unequal))));
  }

  std::string Net(const std::string& rows) const {
    return Format(
        "SELECT {0}, sum(copies)::BIGINT AS copies FROM ({1}) GROUP BY {0} HAVING sum(copies) <> 0",
        columns_, rows);
  }

  // Among rows with equal exact columns, the n-th missing and the n-th extra one are a pair, which
  // goes if its values are close. Sorting by fewer digits first keeps rounding out of that order.
  std::string Unpaired(const std::string& unequal) const {
    const std::string coarse = Join(inexact_, ", ", [](const std::string& name) {
      return Format("TRY_CAST({} AS FLOAT)", name);
    });
    const std::string ranked = Format(
        "SELECT {0}, side AS copies, row_number() OVER (PARTITION BY {1}, side ORDER BY {2}, {3}) "
        "AS place FROM (SELECT {0}, sign(copies) AS side, unnest(range(abs(copies))) FROM ({4}))",
        columns_, exact_, coarse, Join(inexact_, ", "), unequal);
    const std::string are_close = Join(inexact_, " AND ", [&](const std::string& name) {
      return Format(
          "(count({0}) OVER pair = 0 OR count({0}) OVER pair = 2 AND (max({0}) OVER pair = "
          "min({0}) OVER pair OR isfinite(max({0}) OVER pair) AND max({0}) OVER pair - min({0}) "
          "OVER pair <= {1} * abs(max({0}) OVER pair) + {2} * (SELECT coalesce(max(abs({0})), 0) "
          "FROM ({3}) WHERE isfinite({0}))))",
          name, kShareOfValue, kShareOfLargest, expected_.Select());
    });
    return Format(
        "SELECT * FROM ({}) WINDOW pair AS (PARTITION BY {}, place) "
        "QUALIFY NOT (count(*) OVER pair = 2 AND {})",
        ranked, exact_, are_close);
  }

  const iceberg::TableMetadata& view_;
  const std::vector<iceberg::Field>& fields_;
  const table::Exchange& expected_;
  const std::span<const scan::Input> stored_;
  work::Executor& executor_;
  table::Exchange differences_;
  std::string columns_, exact_ = "true";  // Lists of terms.
  std::vector<std::string> inexact_;
};

}  // namespace

std::vector<bool> InexactColumns(const plan::Node& root) {
  std::vector<const plan::Node*> nodes;
  plan::VisitNodes(root, [&](const plan::Node& node) { nodes.push_back(&node); });
  std::set<plan::ColumnId> inexact;
  // A correlated subquery may come before what it reads.
  for (size_t known = SIZE_MAX; known != inexact.size();) {
    known = inexact.size();
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) Spread(**node, inexact);
  }
  std::vector<bool> result;
  result.reserve(root.columns.size());
  for (const plan::Column& column : root.columns)
    result.push_back(column.type == kDouble && inexact.contains(column.id));
  return result;
}

RowDifferences CompareRows(const iceberg::TableMetadata& view, const table::Exchange& expected,
                           std::span<const scan::Input> stored, const std::vector<bool>& is_inexact,
                           size_t most_examples, work::Executor& executor) {
  return Comparison(view, expected, stored, is_inexact, executor).Run(most_examples);
}

}  // namespace freshet::view
