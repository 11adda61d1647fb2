#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/value.h"
#include "sql/location.h"

// The syntax tree of expressions and queries. Nodes are immutable, and an optional child is a null
// pointer when absent. Names are unquoted and keep their case unless a comment says otherwise.
namespace freshet::sql {

// No tree is higher than this, counting expressions, tables and queries alike, so code may recurse.
inline constexpr int kMaxTreeHeight = 256;

struct Expr;
struct Query;
struct TableRef;
using ExprPtr = std::shared_ptr<const Expr>;
using QueryPtr = std::shared_ptr<const Query>;
using TableRefPtr = std::shared_ptr<const TableRef>;

// A dotted name, such as catalog.db.table or t.column.
struct Name {
  std::vector<std::string> parts;
  Location location;
};

// "key" = "value". Lists keep their order and hold no key twice.
struct Property {
  std::string key;
  std::string value;
  Location location;
};
using Properties = std::vector<Property>;

// Expressions.

// An integer has the narrowest type that holds it, from TINYINT to LARGEINT; 1.5 is a DECIMAL of
// just its digits, 1e3 a DOUBLE, x'ff' a VARBINARY. A minus sign before a number is part of it.
struct Literal {
  Value value;
  Type type;
};

struct ColumnRef {
  std::vector<std::string> parts;
};

enum class VariableScope { kUser, kSession, kGlobal };  // @v; @@v or @@session.v; @@global.v

struct Variable {
  VariableScope scope = VariableScope::kSession;
  std::string name;  // Lower case.
};

// The negated forms (NOT LIKE, IS NOT NULL, NOT IN, ...) are kNot around the plain ones.
enum class Operator {
  kOr,   // Two or more operands.
  kAnd,  // Two or more operands.
  kNot,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kNullSafeEqual,  // Also IS NOT DISTINCT FROM.
  kIsNull,
  kIsTrue,
  kIsFalse,
  kBetween,  // The value, the low bound, the high bound.
  kIn,       // The value, then the list.
  kLike,
  kRegexp,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kIntegerDivide,
  kModulo,
  kNegate,
  kBitAnd,
  kBitOr,
  kBitXor,
  kBitNot,
  kShiftLeft,
  kShiftRight,
};

struct Operation {
  Operator op = Operator::kAnd;
  std::vector<ExprPtr> operands;
};

struct OrderItem {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = true;  // When not written, NULL is the smallest value.
};

struct FrameBound {
  enum class Kind { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };
  Kind kind = Kind::kCurrentRow;
  ExprPtr offset;  // For kPreceding and kFollowing.
};

struct Frame {
  bool is_range = false;  // RANGE rather than ROWS.
  FrameBound start;
  FrameBound end;
};

// `OVER w` and `OVER (w ORDER BY x)` have the base "w", which the Select's WINDOW clause defines.
struct Window {
  std::string base;
  std::vector<ExprPtr> partition_by;
  std::vector<OrderItem> order_by;
  std::optional<Frame> frame;
};

// Special syntax arrives as plain calls, with time units as lower-case string literals:
//   d + INTERVAL n DAY, date_add(d, INTERVAL n DAY)    days_add(d, n); likewise days_sub
//   timestampdiff(DAY, a, b), timestampadd(DAY, n, d)  timestampdiff('day', a, b), days_add(d, n)
//   time_slice(d, INTERVAL n DAY, CEIL)                time_slice(d, n, 'day', 'ceil')
//   EXTRACT(YEAR FROM d), j -> 'p', CURRENT_DATE       year(d), json_query(j, 'p'), current_date()
//   substring(s FROM a FOR b), position(a IN b)        substring(s, a, b), locate(a, b)
struct Call {
  std::string name;           // Lower case.
  std::vector<ExprPtr> args;  // None for count(*).
  bool star = false;
  bool distinct = false;
  bool ignore_nulls = false;
  std::vector<OrderItem> order_by;  // Inside the parentheses.
  ExprPtr separator;                // group_concat's.
  ExprPtr filter;
  std::optional<Window> over;
};

struct Cast {
  ExprPtr operand;
  Type type;
};

struct Case {
  struct Branch {
    ExprPtr when;
    ExprPtr then;
  };
  ExprPtr operand;  // Null if each `when` is a condition.
  std::vector<Branch> branches;
  ExprPtr otherwise;
};

struct ScalarSubquery {
  QueryPtr query;
};

struct Exists {
  QueryPtr query;
};

struct InSubquery {
  std::vector<ExprPtr> operands;  // Several for (a, b) IN (SELECT ...).
  QueryPtr query;
};

struct Expr {
  using Node = std::variant<Literal, ColumnRef, Variable, Operation, Call, Cast, Case,
                            ScalarSubquery, Exists, InSubquery>;
  Node node;
  Location location;
};

// What FROM reads.

struct NamedTable {
  Name name;  // One to three parts. A single part may name a CTE.
  // From VERSION AS OF and TIMESTAMP AS OF. At most one is set.
  ExprPtr version;
  ExprPtr timestamp;
};

struct DerivedTable {
  QueryPtr query;
};

// As in table_changes('t', 1, 2), iceberg_scan("path" = "...") and unnest(a). LATERAL before it and
// TABLE(...) around it leave no trace.
struct TableFunction {
  struct Argument {
    std::string name;  // Empty if it is given by position.
    ExprPtr value;
  };
  std::string name;  // Lower case.
  std::vector<Argument> arguments;
};

// A comma, and an inner join with no condition, are kCross.
enum class JoinKind {
  kCross,
  kInner,
  kLeft,
  kRight,
  kFull,
  kLeftSemi,
  kLeftAnti,
  kRightSemi,
  kRightAnti,
};

// Unless it is kCross, a join has either `on` or `using_columns`.
struct Join {
  JoinKind kind = JoinKind::kCross;
  TableRefPtr left;
  TableRefPtr right;
  ExprPtr on;
  std::vector<std::string> using_columns;
};

struct TableRef {
  using Node = std::variant<NamedTable, DerivedTable, TableFunction, Join>;
  Node node;
  Location location;
  std::string alias;  // May be empty, even for a derived table. A Join never has one.
  std::vector<std::string> column_aliases;
};

// Queries.

// An expression, or with a null `expr` a star: `*`, `t.*` or `* EXCLUDE (a, b)`.
struct SelectItem {
  ExprPtr expr;
  std::optional<std::string> alias;
  std::string text;  // The expression as written.
  std::vector<std::string> star_qualifier;
  std::vector<Name> star_excludes;  // Each has one part.
  Location location;
};

struct NamedWindow {
  std::string name;
  Window window;
  Location location;
};

struct Select {
  bool distinct = false;
  std::vector<SelectItem> items;
  TableRefPtr from;  // Null also for FROM DUAL.
  ExprPtr where;
  std::vector<ExprPtr> group_by;
  bool group_by_all = false;
  // With ROLLUP and CUBE written out, as positions in `group_by`. None for a plain GROUP BY.
  std::vector<std::vector<size_t>> grouping_sets;
  ExprPtr having;
  std::vector<NamedWindow> windows;
  ExprPtr qualify;
};

// One or more rows, all of the same length.
struct Values {
  std::vector<std::vector<ExprPtr>> rows;
};

enum class SetOperator { kUnion, kIntersect, kExcept };

// Two or more inputs, combined from left to right.
struct SetOperation {
  SetOperator op = SetOperator::kUnion;
  bool all = false;
  std::vector<QueryPtr> inputs;
};

struct Cte {
  std::string name;
  std::vector<std::string> column_aliases;
  QueryPtr query;
  Location location;
};

struct Query {
  // A QueryPtr is a query in parentheses that has clauses of its own, with more outside them.
  using Body = std::variant<Select, Values, SetOperation, QueryPtr>;
  std::vector<Cte> with;
  Body body;
  std::vector<OrderItem> order_by;
  std::optional<int64_t> limit;
  int64_t offset = 0;
  Location location;
};

}  // namespace freshet::sql
