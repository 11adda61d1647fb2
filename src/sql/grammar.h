#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/cursor.h"
#include "sql/statement.h"

// The rules that the parser's files share. Read... takes its construct or throws; TryRead... takes
// nothing if the construct does not start here.
namespace freshet::sql {

// One or more items with commas between them.
template <typename Read>
auto ReadList(Cursor& in, Read read) {
  std::vector<decltype(read(in))> items;
  do {
    items.push_back(read(in));
  } while (in.Accept(","));
  return items;
}

template <typename Read>
auto ReadListInParentheses(Cursor& in, Read read) {
  in.Expect("(");
  auto items = ReadList(in, read);
  in.Expect(")");
  return items;
}

// read_names.cpp
Name ReadTableName(Cursor& in);
Name ReadDatabaseName(Cursor& in);
std::vector<std::string> ReadColumnNames(Cursor& in);  // In parentheses.
Properties ReadProperties(Cursor& in);                 // In parentheses.
std::string ReadOptionalComment(Cursor& in);
Variable ReadVariable(Cursor& in);
bool AtBareAlias(const Cursor& in);  // One without AS.
std::string ReadBareAlias(Cursor& in);

// read_literal.cpp
std::optional<Literal> TryReadLiteral(Cursor& in);
std::string ReadStringOrNumber(Cursor& in, std::string_view what);
Type ReadType(Cursor& in);

// read_expression.cpp
ExprPtr ReadExpression(Cursor& in);
ExprPtr ReadArithmetic(Cursor& in);  // Stops before comparisons, IN and the like.
ExprPtr MakeExpr(Cursor& in, Location location, Expr::Node node);
ExprPtr MakeCall(Cursor& in, Location location, std::string name, std::vector<ExprPtr> args);
ExprPtr MakeString(Cursor& in, Location location, std::string text);

// read_operand.cpp
ExprPtr ReadOperand(Cursor& in);

// read_call.cpp
struct Interval {
  ExprPtr count;
  std::string unit;  // Singular, in lower case.
};
bool AtInterval(const Cursor& in);
Interval ReadInterval(Cursor& in);
ExprPtr MakeDateShift(Cursor& in, Location location, ExprPtr date, Interval by, bool subtract);
ExprPtr ReadCall(Cursor& in);

// read_window.cpp
std::vector<OrderItem> ReadOptionalOrderBy(Cursor& in);
Window ReadWindow(Cursor& in);  // In parentheses.

// read_query.cpp
bool AtQuery(const Cursor& in, size_t ahead = 0);
QueryPtr ReadQuery(Cursor& in);
QueryPtr ReadQueryInParentheses(Cursor& in);

// read_from.cpp
TableRefPtr ReadFrom(Cursor& in);

// Each of the rest starts after the keywords in its name.

// read_view.cpp
CreateMaterializedView ReadCreateView(Cursor& in);
DropMaterializedView ReadDropView(Cursor& in);
Statement ReadAlterView(Cursor& in);
RefreshMaterializedView ReadRefreshView(Cursor& in);
RefreshExternalTable ReadRefreshExternalTable(Cursor& in);

// read_show.cpp
Statement ReadShow(Cursor& in);

// read_set.cpp
Statement ReadSet(Cursor& in);
Properties ReadHintedSettings(const std::vector<Hint>& hints);

}  // namespace freshet::sql
