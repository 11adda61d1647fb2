#include "sql/grammar.h"

namespace freshet::sql {
namespace {

bool AtStar(const Cursor& in) {
  size_t ahead = 0;
  while (in.At(".", ahead + 1)) ahead += 2;
  return in.At("*", ahead);
}

Name ReadExcludedColumn(Cursor& in) {
  const Location location = in.location();
  return {{in.ExpectName("a column name")}, location};
}

SelectItem ReadSelectItem(Cursor& in) {
  const Token& first = in.Peek();
  SelectItem item{.location = first.location};
  if (AtStar(in)) {
    while (!in.AcceptUnlisted("*")) {
      item.star_qualifier.push_back(in.ExpectWord("a table name"));
      in.Expect(".");
    }
    if (in.AcceptUnlisted("EXCLUDE") ||
        (in.At("EXCEPT (") && !AtQuery(in, 2) && in.Accept("EXCEPT"))) {
      item.star_excludes = ReadListInParentheses(in, ReadExcludedColumn);
    }
    return item;
  }
  item.expr = ReadExpression(in);
  item.text = in.TextSince(first);
  if (in.AcceptUnlisted("AS") || in.At(TokenKind::kString)) {
    item.alias = in.ExpectNameOrString("an alias");
  } else if (AtBareAlias(in)) {
    item.alias = ReadBareAlias(in);
  }
  return item;
}

NamedWindow ReadNamedWindow(Cursor& in) {
  NamedWindow named{.location = in.location()};
  named.name = in.ExpectName("a window's name");
  in.Expect("AS");
  named.window = ReadWindow(in);
  return named;
}

Select ReadSelect(Cursor& in) {
  Select select;
  in.RefuseIfAt("DISTINCT ON", "DISTINCT ON");
  select.distinct = !in.AcceptUnlisted("ALL") && in.AcceptUnlisted("DISTINCT");
  select.items = ReadList(in, ReadSelectItem);
  in.RefuseIfAt("INTO", "SELECT ... INTO");
  if (in.Accept("FROM") && (in.At("DUAL .") || !in.AcceptUnlisted("DUAL"))) {
    select.from = ReadFrom(in);
  }
  if (in.Accept("WHERE")) select.where = ReadExpression(in);
  if (in.AcceptClause("GROUP BY")) ReadGroupBy(in, select);
  if (in.Accept("HAVING")) select.having = ReadExpression(in);
  if (in.AcceptUnlisted("WINDOW")) select.windows = ReadList(in, ReadNamedWindow);
  if (in.AcceptUnlisted("QUALIFY")) select.qualify = ReadExpression(in);
  if (select.windows.empty() && in.AcceptUnlisted("WINDOW")) {
    select.windows = ReadList(in, ReadNamedWindow);
  }
  return select;
}

QueryPtr Share(Query query) { return std::make_shared<const Query>(std::move(query)); }

bool HasClauses(const Query& query) {
  return !query.with.empty() || !query.order_by.empty() || query.limit;
}

Query ReadWholeQuery(Cursor& in);

Query ReadSimpleQuery(Cursor& in) {
  const Cursor::Subtree subtree(in);
  Query query{.location = in.location()};
  if (in.Accept("SELECT")) {
    query.body = ReadSelect(in);
  } else if (in.Accept("VALUES")) {
    query.body = Values{ReadRows(in, ReadExpression)};
  } else {
    in.Expect("(");
    query = ReadWholeQuery(in);
    in.Expect(")");
  }
  in.AddLevel();
  return query;
}

// Appends the next input to a chain of the same operation, or else starts one.
void Combine(Cursor& in, Query& left, SetOperator op, Query (*read_right)(Cursor&)) {
  const bool all = !in.Accept("DISTINCT") && in.Accept("ALL");
  QueryPtr right = Share(read_right(in));
  auto* chain = std::get_if<SetOperation>(&left.body);
  if (chain != nullptr && chain->op == op && chain->all == all && !HasClauses(left)) {
    return chain->inputs.push_back(std::move(right));
  }
  in.AddLevel();
  const Location location = left.location;
  SetOperation operation{op, all, {Share(std::move(left)), std::move(right)}};
  left = Query{.body = std::move(operation), .location = location};
}

Query ReadIntersection(Cursor& in) {
  const Cursor::Subtree subtree(in);
  Query query = ReadSimpleQuery(in);
  while (in.AcceptUnlisted("INTERSECT")) {
    Combine(in, query, SetOperator::kIntersect, ReadSimpleQuery);
  }
  in.AddLevel();  // Stands for the chain that this query may join as a later input.
  return query;
}

Query ReadUnion(Cursor& in) {
  Query query = ReadIntersection(in);
  while (true) {
    if (in.Accept("UNION")) {
      Combine(in, query, SetOperator::kUnion, ReadIntersection);
    } else if (in.AcceptUnlisted("EXCEPT") || in.AcceptUnlisted("MINUS")) {
      Combine(in, query, SetOperator::kExcept, ReadIntersection);
    } else {
      return query;
    }
  }
}

Cte ReadCte(Cursor& in) {
  Cte cte{.location = in.location()};
  cte.name = in.ExpectName("a name for the WITH query");
  if (in.At("(")) cte.column_aliases = ReadColumnNames(in);
  in.Expect("AS");
  cte.query = ReadQueryInParentheses(in);
  in.AddLevel();  // Each may read the one before.
  return cte;
}

Query ReadWholeQuery(Cursor& in) {
  const Cursor::Subtree subtree(in);
  Query query{.location = in.location()};
  query.with = ReadOptionalWith(in);
  Query inner = ReadUnion(in);
  query.order_by = ReadOptionalOrderBy(in);
  ReadOptionalLimit(in, query.limit, query.offset);
  in.RefuseIfAt("OFFSET", "OFFSET without LIMIT");
  in.RefuseIfAt("INTO", "SELECT ... INTO");
  in.RefuseIfAt("FOR UPDATE", "SELECT ... FOR UPDATE");

  if (!HasClauses(query)) return inner;
  query.body = HasClauses(inner) ? Query::Body(Share(std::move(inner))) : std::move(inner.body);
  return query;
}

}  // namespace

// In ((SELECT 1) + 2) and ((SELECT 1) t JOIN u) the outer parentheses hold no query.
bool AtQuery(const Cursor& in, size_t ahead) {
  for (int depth = 0; depth < kMaxTreeHeight && in.At("(", ahead); ++depth, ++ahead) {
    if (!in.AtAny({")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT"},
                  in.AfterParentheses(ahead))) {
      return false;
    }
  }
  return in.AtAny({"SELECT", "WITH", "VALUES ("}, ahead);
}

std::vector<Cte> ReadOptionalWith(Cursor& in) {
  if (!in.Accept("WITH")) return {};
  if (in.At("RECURSIVE") && in.AtName(1)) in.Refuse("recursive CTEs");
  return ReadList(in, ReadCte);
}

std::vector<std::vector<ExprPtr>> ReadRows(Cursor& in, ExprPtr (*read_value)(Cursor&)) {
  std::vector<std::vector<ExprPtr>> rows;
  do {
    const Location location = in.location();
    rows.push_back(ReadListInParentheses(in, read_value));
    if (rows.back().size() != rows[0].size()) {
      FailAt(location, ErrorKind::kInvalid, "This row has {} values, but the first has {}.",
             rows.back().size(), rows[0].size());
    }
  } while (in.Accept(","));
  return rows;
}

void ReadOptionalLimit(Cursor& in, std::optional<int64_t>& limit, int64_t& offset) {
  if (!in.Accept("LIMIT")) return;
  limit = in.ExpectCount("a number of rows");
  if (in.Accept(",")) {
    offset = *limit;
    limit = in.ExpectCount("a number of rows");
  } else if (in.Accept("OFFSET")) {
    offset = in.ExpectCount("a number of rows");
  }
}

QueryPtr ReadQuery(Cursor& in) { return Share(ReadWholeQuery(in)); }

QueryPtr ReadQueryInParentheses(Cursor& in) {
  in.Expect("(");
  QueryPtr query = ReadQuery(in);
  in.Expect(")");
  return query;
}

}  // namespace freshet::sql
