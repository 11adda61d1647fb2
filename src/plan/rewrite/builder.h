#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/node.h"

// Small steps that rewrites of trees share.
namespace freshet::plan {

// Gives out the ids of new columns.
class ColumnMaker {
 public:
  explicit ColumnMaker(ColumnId first_unused) : next_(first_unused) {}

  Column Make(Type type, std::string name = {}) { return {next_++, std::move(name), type}; }
  NamedExpr Name(ExprPtr expr, std::string name = {});

 private:
  ColumnId next_;
};

ExprPtr MakeInteger(int64_t value);  // A BIGINT.
ExprPtr MakeNull(Type type);

// a <=> b for two values of one type, which may be a sketch.
ExprPtr AreSame(ExprPtr a, ExprPtr b);

std::vector<ExprPtr> Refer(std::span<const Column> columns);

// Items of a Project that pass these columns on under the ids that they have.
std::vector<NamedExpr> PassOn(std::span<const Column> columns);

// The node with just these of its columns, in this order.
NodePtr Keep(const NodePtr& node, std::span<const Column> columns);

// The node with more columns after its own.
NodePtr Extend(const NodePtr& node, std::span<const NamedExpr> items);

// A null `condition` keeps every row.
NodePtr Where(const NodePtr& node, const ExprPtr& condition);

NodePtr MakeJoin(JoinKind kind, NodePtr left, NodePtr right, ExprPtr condition);

// The inputs match `columns` by position.
NodePtr MakeUnionAll(std::vector<NodePtr> inputs, std::vector<Column> columns);

// A Values node without rows.
NodePtr MakeEmpty(std::vector<Column> columns);
bool IsEmpty(const Node& node);

// The node's operator over other inputs.
NodePtr WithInputs(const Node& node, std::vector<NodePtr> inputs);

}  // namespace freshet::plan
