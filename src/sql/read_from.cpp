// Tables and joins.

#include "base/strings.h"
#include "sql/grammar.h"

namespace freshet::sql {
namespace {

TableRefPtr MakeTable(Cursor& in, TableRef table) {
  in.AddLevel();
  return std::make_shared<const TableRef>(std::move(table));
}

TableFunction::Argument ReadTableArgument(Cursor& in) {
  TableFunction::Argument argument;
  if ((in.At(TokenKind::kString) || in.AtName()) && in.At("=", 1)) {
    argument.name = in.ExpectNameOrString("an argument's name");
    if (argument.name.empty()) in.Unexpected("a name before '='");
    in.Expect("=");
  }
  argument.value = ReadExpression(in);
  return argument;
}

TableFunction ReadTableFunction(Cursor& in) {
  const bool is_wrapped = in.AcceptUnlisted("TABLE (");
  TableFunction function{.name = ToLower(in.ExpectName("a table function"))};
  if (!in.AcceptUnlisted("( )")) function.arguments = ReadListInParentheses(in, ReadTableArgument);
  if (is_wrapped) in.Expect(")");
  return function;
}

NamedTable ReadNamedTable(Cursor& in) {
  NamedTable table{.name = ReadTableName(in)};
  if (in.AtAny({"FOR VERSION", "VERSION AS OF"})) {
    in.Accept("FOR");
    in.Expect("VERSION AS OF");
    table.version = ReadArithmetic(in);
  } else if (in.AtAny(
                 {"FOR TIMESTAMP", "TIMESTAMP AS OF", "FOR SYSTEM_TIME", "SYSTEM_TIME AS OF"})) {
    in.Accept("FOR");
    in.Next();
    in.Expect("AS OF");
    table.timestamp = ReadArithmetic(in);
  }
  return table;
}

void RefuseTableOptions(const Cursor& in) {
  if (in.AtAny({"FOR VERSION", "FOR TIMESTAMP", "FOR SYSTEM_TIME", "VERSION AS OF",
                "TIMESTAMP AS OF", "SYSTEM_TIME AS OF"})) {
    FailAt(in.location(), ErrorKind::kSyntax,
           "AS OF can come only once, right after a table's name and before its alias.");
  }
  if (in.AtAny({"PARTITION (", "PARTITIONS (", "TEMPORARY PARTITION", "TABLET (", "REPLICA ("})) {
    in.Refuse("choosing partitions or tablets in FROM. Filter with WHERE");
  }
  if (in.AtAny({"SAMPLE (", "TABLESAMPLE", "PIVOT (", "UNPIVOT ("})) in.Refuse(in.Peek().value);
  in.RefuseIfAt("ASOF JOIN", "ASOF JOIN");
  in.RefuseIfAt("ASOF LEFT", "ASOF JOIN");
  in.RefuseIfAt("LATERAL VIEW", "LATERAL VIEW");
  in.RefuseIfAt("[", "table hints");
  if (in.AtAny({"SEMI JOIN", "ANTI JOIN"})) {
    FailAt(in.location(), ErrorKind::kSyntax, "Expected LEFT or RIGHT before {} JOIN.",
           in.Peek().value);
  }
}

TableRefPtr ReadTable(Cursor& in) {
  const Cursor::Subtree subtree(in);
  TableRef table{.location = in.location()};
  in.RefuseIfAt("LATERAL (", "LATERAL subqueries");
  if (in.At("LATERAL") && in.AtName(1) && in.At("(", 2)) in.Next();
  if (in.At("(") && AtQuery(in, 1)) {
    table.node = DerivedTable{ReadQueryInParentheses(in)};
  } else if (in.AcceptUnlisted("(")) {
    TableRefPtr joined = ReadFrom(in);
    in.Expect(")");
    return joined;
  } else if (in.AtName() && in.At("(", 1)) {
    table.node = ReadTableFunction(in);
  } else {
    table.node = ReadNamedTable(in);
  }
  RefuseTableOptions(in);
  if (in.AcceptUnlisted("AS")) {
    table.alias = in.ExpectName("an alias");
  } else if (AtBareAlias(in)) {
    table.alias = ReadBareAlias(in);
  }
  if (!table.alias.empty() && in.At("(") && in.AtName(1))
    table.column_aliases = ReadColumnNames(in);
  RefuseTableOptions(in);
  return MakeTable(in, std::move(table));
}

JoinKind ReadOneSidedKind(Cursor& in, JoinKind outer, JoinKind semi, JoinKind anti) {
  if (in.Accept("SEMI")) return semi;
  if (in.Accept("ANTI")) return anti;
  in.Accept("OUTER");
  return outer;
}

std::optional<JoinKind> TryReadJoinKind(Cursor& in) {
  in.RefuseIfAt("NATURAL", "NATURAL JOIN. Name the columns with USING");
  if (in.Accept("JOIN")) return JoinKind::kInner;
  JoinKind kind = JoinKind::kInner;
  if (in.AcceptUnlisted("CROSS")) {
    kind = JoinKind::kCross;
  } else if (in.AcceptUnlisted("LEFT")) {
    kind = ReadOneSidedKind(in, JoinKind::kLeft, JoinKind::kLeftSemi, JoinKind::kLeftAnti);
  } else if (in.AcceptUnlisted("RIGHT")) {
    kind = ReadOneSidedKind(in, JoinKind::kRight, JoinKind::kRightSemi, JoinKind::kRightAnti);
  } else if (in.AcceptUnlisted("FULL")) {
    kind = JoinKind::kFull;
    in.Accept("OUTER");
  } else if (!in.AcceptUnlisted("INNER")) {
    return std::nullopt;
  }
  in.Expect("JOIN");
  return kind;
}

// A hint such as [broadcast] only tells a cluster how to move rows.
void SkipJoinHint(Cursor& in) {
  if (!in.AcceptUnlisted("[")) return;
  while (!in.Accept("]")) {
    if (in.At(TokenKind::kEnd)) in.Unexpected();
    in.Next();
  }
}

void ReadJoinCondition(Cursor& in, Join& join) {
  if (in.Accept("ON")) {
    join.on = ReadExpression(in);
  } else if (in.Accept("USING")) {
    join.using_columns = ReadColumnNames(in);
  } else if (join.kind == JoinKind::kInner || join.kind == JoinKind::kCross) {
    join.kind = JoinKind::kCross;
    return;
  } else {
    in.Unexpected();
  }
  if (join.kind == JoinKind::kCross) join.kind = JoinKind::kInner;
}

TableRefPtr ReadJoins(Cursor& in) {
  const Cursor::Subtree subtree(in);
  TableRefPtr left = ReadTable(in);
  while (true) {
    const Location location = in.location();
    const std::optional<JoinKind> kind = TryReadJoinKind(in);
    if (!kind) return left;
    SkipJoinHint(in);
    Join join{*kind, left, ReadTable(in)};
    ReadJoinCondition(in, join);
    left = MakeTable(in, {std::move(join), location});
  }
}

}  // namespace

TableRefPtr ReadFrom(Cursor& in) {
  const Cursor::Subtree subtree(in);
  TableRefPtr left = ReadJoins(in);
  while (in.Accept(",")) {
    const Location location = in.location();
    left = MakeTable(in, {Join{JoinKind::kCross, left, ReadJoins(in)}, location});
  }
  return left;
}

}  // namespace freshet::sql
