#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/value.h"

namespace freshet::plan {

// Unique within one tree, subqueries included, so a reference needs no scope to resolve.
using ColumnId = int;

struct Column {
  ColumnId id = 0;
  std::string name;  // For people only.
  Type type;
};

struct Function;  // An entry of the function table.
struct LookupCall;
struct Node;
struct Expr;
using NodePtr = std::shared_ptr<const Node>;
using ExprPtr = std::shared_ptr<const Expr>;

enum class ExprKind {
  kColumn,
  kLiteral,
  kCall,            // Scalar functions, operators, casts and CASE alike.
  kScalarSubquery,  // `subquery` has one column.
  kExists,
  kInSubquery,  // `args` IN `subquery`.
};

// A typed scalar expression. Immutable; every implicit conversion is an explicit call.
struct Expr {
  ExprKind kind = ExprKind::kLiteral;
  Type type;
  ColumnId column = 0;
  Value value;
  const Function* function = nullptr;
  std::vector<ExprPtr> args;
  NodePtr subquery;
  std::shared_ptr<const LookupCall> lookup;  // Only until a join replaces the call.
  // Of the tree as first built, with a shared part counted at each use. They bound the work that
  // one statement can ask for.
  int64_t size = 1;
  int height = 1;

  bool IsLiteral() const { return kind == ExprKind::kLiteral; }
};

ExprPtr MakeColumn(const Column& column);
ExprPtr MakeLiteral(Value value, Type type);

// A call on arguments that already have the types it needs. See MakeCall for the usual way.
ExprPtr MakeTypedCall(const Function* function, std::vector<ExprPtr> args, Type type);
ExprPtr MakeSubquery(ExprKind kind, NodePtr subquery, std::vector<ExprPtr> args = {});

}  // namespace freshet::plan
