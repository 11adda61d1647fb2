#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "plan/expr.h"
#include "plan/source.h"

// The relational tree. Nodes are immutable, so rewrites share what they leave alone.
namespace freshet::plan {

struct NamedExpr {
  Column column;
  ExprPtr expr;
};

struct SortKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = true;
};

// Marks the dictionary of a dict_mapping that must find its key, or of a dict_encode. A key that is
// added to such a table changes no row of a query that succeeded. See dictionaries.h.
enum class Lookup { kNone, kStrict, kEncoding };

// Reads a table. Output column i is column `source_columns[i]` of the source. Each mention of a
// table is its own Scan, and holds only the columns that the query uses, possibly none.
struct Scan {
  std::shared_ptr<const Source> source;
  std::vector<int> source_columns;
  Lookup lookup = Lookup::kNone;
};

// Constant rows. A SELECT without FROM reads one row with no columns.
struct Values {
  std::vector<std::vector<ExprPtr>> rows;
};

struct Filter {
  ExprPtr condition;
  std::string clause;  // "WHERE", "HAVING" or "QUALIFY", for messages.
};

// Outputs exactly `items`, each under a new column id.
struct Project {
  std::vector<NamedExpr> items;
};

struct AggregateCall {
  Column column;
  const Function* function = nullptr;
  std::vector<ExprPtr> args;  // None for count(*).
  bool distinct = false;
  ExprPtr filter;  // May be null.
  std::vector<SortKey> order;
};

// Outputs `keys`, then `calls`. With no keys there is always one row. SELECT DISTINCT is an
// Aggregate with no calls.
struct Aggregate {
  std::vector<NamedExpr> keys;
  std::vector<AggregateCall> calls;
};

// A semi or anti join outputs its left input only; RIGHT SEMI and RIGHT ANTI are bound mirrored.
enum class JoinKind { kInner, kLeft, kRight, kFull, kSemi, kAnti };

struct Join {
  JoinKind kind = JoinKind::kInner;
  ExprPtr condition;  // Null for a cross join.
};

struct FrameBound {
  enum class Kind { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };
  Kind kind = Kind::kCurrentRow;
  ExprPtr offset;
};

struct Frame {
  bool counts_rows = false;  // ROWS rather than RANGE.
  FrameBound start, end;
};

struct WindowCall {
  AggregateCall call;
  bool ignore_nulls = false;
  std::vector<ExprPtr> partition;
  std::vector<SortKey> order;
  std::optional<Frame> frame;
};

// Outputs its input's columns, then one for each call.
struct Window {
  std::vector<WindowCall> calls;
};

enum class SetKind { kUnion, kIntersect, kExcept };

// Inputs match the output by position, and already have its types.
struct SetOperation {
  SetKind kind = SetKind::kUnion;
  bool all = false;
};

// ORDER BY, LIMIT or both.
struct Sort {
  std::vector<SortKey> keys;
  std::optional<int64_t> limit;
  int64_t offset = 0;
};

// Repeats each input row for each position of its arrays, which are walked side by side. Outputs
// its input's columns, then each array's element there, or NULL past its end.
struct Unnest {
  std::vector<NamedExpr> arrays;
};

// Keeps the rows whose rank in their partition is at most `count`. Only rewrites make one.
struct TopK {
  const Function* ranking = nullptr;  // row_number, rank or dense_rank.
  std::vector<ExprPtr> partition;
  std::vector<SortKey> order;
  int64_t count = 1;
};

using Operator = std::variant<Scan, Values, Filter, Project, Aggregate, Join, Window, SetOperation,
                              Sort, Unnest, TopK>;

struct Node {
  Operator op;
  std::vector<NodePtr> inputs;
  std::vector<Column> columns;  // The output, in order.

  template <typename Op>
  const Op* As() const {
    return std::get_if<Op>(&op);
  }
};

// Builders that work out the node's output columns.
NodePtr MakeFilter(NodePtr input, ExprPtr condition, std::string clause = "WHERE");
NodePtr MakeProject(NodePtr input, std::vector<NamedExpr> items);
NodePtr MakeAggregation(NodePtr input, Aggregate aggregate);

// Any node. `columns` is needed only for a Scan, Values or SetOperation.
NodePtr MakeNode(Operator op, std::vector<NodePtr> inputs, std::vector<Column> columns = {});

}  // namespace freshet::plan
