#include "view/meaning.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/digest.h"
#include "base/format.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/sources.h"

namespace freshet::view {
namespace {

// A node's digest says which rows it has, and a column's says what its value is in such a row. So a
// projection only defines columns, and leaves no trace of its own.
class Describer {
 public:
  std::string Rows(const plan::Node& node) {
    const std::string inputs =
        Join(node.inputs, ",", [&](const plan::NodePtr& input) { return Rows(*input); });
    std::string rows = std::visit([&](const auto& op) { return Rows(op, node, inputs); }, node.op);
    if (node.As<plan::Aggregate>() || node.As<plan::Window>() || node.As<plan::TopK>())
      layout_ += Format("{} ({});", rows, Columns(node));
    return rows;
  }

  const std::string& layout() const { return layout_; }

  std::string Columns(const plan::Node& node) const {
    return Join(node.columns, ",", [&](const plan::Column& c) { return columns_.at(c.id); });
  }

 private:
  std::string Of(const plan::ExprPtr& expr) {
    if (!expr) return "";
    if (expr->kind == plan::ExprKind::kColumn) return columns_.at(expr->column);
    std::string what;
    if (expr->IsLiteral()) what = plan::PrintLiteral(expr->value, expr->type);
    if (expr->function) what = plan::FunctionName(expr->function);
    if (expr->subquery) {
      what = Rows(*expr->subquery);
      if (expr->kind != plan::ExprKind::kExists) what += Columns(*expr->subquery);
    }
    return Digest(Format("{} {} ({}) {}", std::to_underlying(expr->kind), TypeName(expr->type),
                         Of(expr->args), what));
  }

  std::string Of(const plan::SortKey& key) {
    return Format("{} {} {}", Of(key.expr), key.descending, key.nulls_first);
  }

  std::string Of(const plan::NamedExpr& item) { return Of(item.expr); }

  std::string Of(const plan::AggregateCall& call) {
    return Format("{} {} ({}) ({}) ({})", plan::FunctionName(call.function), call.distinct,
                  Of(call.args), Of(call.filter), Of(call.order));
  }

  std::string Of(const plan::FrameBound& bound) {
    return Format("{} {}", std::to_underlying(bound.kind), Of(bound.offset));
  }

  template <typename Item>
  std::string Of(const std::vector<Item>& items) {
    return Join(items, ",", [&](const Item& item) { return Of(item); });
  }

  // For a node whose columns are all new, and told apart by their places.
  std::string DefineAll(const plan::Node& node, const std::string& description) {
    std::string rows = Digest(description);
    for (size_t i = 0; i < node.columns.size(); ++i) {
      columns_[node.columns[i].id] = Digest(Format("{} {}", rows, i));
    }
    return rows;
  }

  std::string Rows(const plan::Scan& op, const plan::Node& node, const std::string&) {
    const auto& source = dynamic_cast<const scan::IcebergSource&>(*op.source);
    const std::string name = source.FullName();
    std::string rows = Digest(Format("scan {} {}", mentions_[name]++, name));
    for (size_t i = 0; i < node.columns.size(); ++i) {
      const int field = source.fields[op.source_columns[i]].id;
      columns_[node.columns[i].id] = Digest(Format("{} {}", rows, field));
    }
    return rows;
  }

  std::string Rows(const plan::Values& op, const plan::Node& node, const std::string&) {
    std::string rows = Digest(Format("values {} {}", mentions_[""]++, op.rows.size()));
    for (size_t i = 0; i < node.columns.size(); ++i) {
      columns_[node.columns[i].id] =
          Digest(rows + Join(op.rows, ",", [&](const auto& row) { return Of(row[i]); }));
    }
    return rows;
  }

  std::string Rows(const plan::Filter& op, const plan::Node&, const std::string& input) {
    return Digest(Format("filter {} {}", input, Of(op.condition)));
  }

  std::string Rows(const plan::Project& op, const plan::Node&, const std::string& input) {
    for (const plan::NamedExpr& item : op.items) columns_[item.column.id] = Of(item.expr);
    return input;
  }

  // The stored state follows the order of keys and calls, and which calls share an argument.
  std::string Rows(const plan::Aggregate& op, const plan::Node& node, const std::string& input) {
    const auto first_alike = [&](const plan::AggregateCall& call) {
      const auto is_alike = [&](const plan::AggregateCall& other) {
        return std::ranges::equal(call.args, other.args, plan::SameExpr) &&
               plan::SameExpr(call.filter, other.filter);
      };
      return std::to_string(std::ranges::find_if(op.calls, is_alike) - op.calls.begin());
    };
    const std::string keys = Of(op.keys);
    return DefineAll(node, Format("aggregate {} ({}) ({}) ({})", input, keys, Of(op.calls),
                                  Join(op.calls, ",", first_alike)));
  }

  std::string Rows(const plan::Join& op, const plan::Node& node, const std::string& inputs) {
    std::string rows =
        Digest(Format("join {} {} {}", std::to_underlying(op.kind), inputs, Of(op.condition)));
    if (op.kind == plan::JoinKind::kInner) return rows;
    // What is computed below the join may be padded with NULL, unlike the same term above it.
    for (const plan::Column& column : node.columns) {
      columns_[column.id] =
          Digest(Format("{} {} {}", rows, SideOf(node, column), columns_.at(column.id)));
    }
    return rows;
  }

  static bool SideOf(const plan::Node& join, const plan::Column& column) {
    return std::ranges::contains(join.inputs.front()->columns, column.id, &plan::Column::id);
  }

  std::string Rows(const plan::Window& op, const plan::Node&, const std::string& input) {
    for (const plan::WindowCall& call : op.calls) {
      const std::string frame = call.frame ? Format("{} {} {}", call.frame->counts_rows,
                                                    Of(call.frame->start), Of(call.frame->end))
                                           : "";
      columns_[call.call.column.id] =
          Digest(Format("window {} {} {} ({}) ({}) {}", input, Of(call.call), call.ignore_nulls,
                        Of(call.partition), Of(call.order), frame));
    }
    return input;
  }

  std::string Rows(const plan::SetOperation& op, const plan::Node& node,
                   const std::string& inputs) {
    const auto columns = [&](const plan::NodePtr& input) { return Columns(*input); };
    return DefineAll(node, Format("set {} {} {} {}", std::to_underlying(op.kind), op.all, inputs,
                                  Join(node.inputs, ";", columns)));
  }

  std::string Rows(const plan::Sort& op, const plan::Node&, const std::string& input) {
    if (!op.limit && op.offset == 0) return input;
    return Digest(
        Format("limit {} {} {} {}", input, op.limit.value_or(-1), op.offset, Of(op.keys)));
  }

  std::string Rows(const plan::Unnest& op, const plan::Node&, const std::string& input) {
    std::string rows = Digest(Format("unnest {} {}", input, Of(op.arrays)));
    for (const plan::NamedExpr& array : op.arrays) {
      columns_[array.column.id] = Digest(rows + Of(array.expr));
    }
    return rows;
  }

  std::string Rows(const plan::TopK& op, const plan::Node&, const std::string& input) {
    return Digest(Format("top {} {} {} ({}) ({})", input, plan::FunctionName(op.ranking), op.count,
                         Of(op.partition), Of(op.order)));
  }

  std::map<plan::ColumnId, std::string> columns_;
  std::map<std::string, int> mentions_;  // Tells apart the scans of one table.
  std::string layout_;
};

}  // namespace

std::string Digest(std::string_view text) {
  const Digest128 hash = DigestOf(text);
  return Format("{:016x}{:016x}", static_cast<uint64_t>(hash >> 64), static_cast<uint64_t>(hash));
}

std::string MeaningOf(const plan::Node& root) {
  Describer describer;
  const std::string rows = describer.Rows(root);
  return Digest(rows + describer.Columns(root));
}

std::string LayoutOf(const plan::Node& root) {
  Describer describer;
  describer.Rows(root);
  return Digest(describer.layout());
}

}  // namespace freshet::view
