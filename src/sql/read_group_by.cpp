// GROUP BY, with ROLLUP and CUBE written out as grouping sets.

#include "sql/grammar.h"

namespace freshet::sql {
namespace {

// Each row is repeated for each set.
constexpr size_t kMaxSets = 1024;

using Set = std::vector<size_t>;
using Sets = std::vector<Set>;

void CheckCount(const Cursor& in, size_t sets) {
  if (sets <= kMaxSets) return;
  FailAt(in.location(), ErrorKind::kInvalid, "GROUP BY can have at most {} grouping sets.",
         kMaxSets);
}

// Each of `left` joined with each of `right`.
Sets Product(const Cursor& in, const Sets& left, const Sets& right) {
  CheckCount(in, left.size() * right.size());
  Sets sets;
  sets.reserve(left.size() * right.size());
  for (const Set& first : left) {
    for (const Set& second : right) sets.emplace_back(first).append_range(second);
  }
  return sets;
}

Sets Rollup(const Cursor& in, const Sets& parts) {
  CheckCount(in, parts.size() + 1);
  Sets sets(parts.size() + 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    for (size_t set = 0; set < parts.size() - i; ++set) sets[set].append_range(parts[i]);
  }
  return sets;
}

Sets Cube(const Cursor& in, const Sets& parts) {
  Sets sets(1);
  for (const Set& part : parts) sets = Product(in, sets, {part, Set()});
  return sets;
}

// In (a + b) * 2 and (SELECT 1) the parentheses belong to an expression.
bool AtKeyList(const Cursor& in) {
  if (!in.At("(") || AtQuery(in, 1)) return false;
  const size_t end = in.AfterParentheses(0);
  bool has_comma = false;
  for (size_t ahead = 1; ahead < end && !has_comma;) {
    has_comma = in.At(",", ahead);
    if (in.At("[", ahead)) return in.AtAny({",", ")"}, end);
    ahead = in.At("(", ahead) ? in.AfterParentheses(ahead) : ahead + 1;
  }
  return has_comma && !in.AtAny({"IN", "NOT"}, end);
}

class GroupByReader {
 public:
  explicit GroupByReader(Select& select) : select_(select) {}

  void Read(Cursor& in) {
    const std::vector<Sets> elements = ReadList(in, [&](Cursor& in) { return ReadElement(in); });
    if (!has_sets_ && in.AcceptUnlisted("WITH ROLLUP")) {
      Sets parts;
      parts.reserve(elements.size());
      for (const Sets& element : elements) parts.push_back(element.front());
      select_.grouping_sets = Rollup(in, parts);
    } else if (has_sets_) {
      Sets sets(1);
      for (const Sets& element : elements) sets = Product(in, sets, element);
      select_.grouping_sets = std::move(sets);
    }
  }

 private:
  size_t ReadKey(Cursor& in) {
    select_.group_by.push_back(ReadExpression(in));
    return select_.group_by.size() - 1;
  }

  // One key, or several in parentheses.
  Set ReadSet(Cursor& in) {
    if (!AtKeyList(in)) return {ReadKey(in)};
    return ReadListInParentheses(in, [&](Cursor& in) { return ReadKey(in); });
  }

  Sets ReadParts(Cursor& in) {
    in.Next();
    return ReadListInParentheses(in, [&](Cursor& in) { return ReadSet(in); });
  }

  Sets ReadElement(Cursor& in) {
    if (!in.AtAny({"( )", "ROLLUP (", "CUBE (", "GROUPING SETS"})) return {ReadSet(in)};
    has_sets_ = true;
    if (in.Accept("( )")) return {Set()};
    if (in.At("ROLLUP")) return Rollup(in, ReadParts(in));
    if (in.At("CUBE")) return Cube(in, ReadParts(in));
    const Cursor::Subtree subtree(in);
    in.Expect("GROUPING SETS (");
    Sets sets;
    do {
      sets.append_range(ReadElement(in));
      CheckCount(in, sets.size());
    } while (in.Accept(","));
    in.Expect(")");
    return sets;
  }

  Select& select_;
  bool has_sets_ = false;
};

}  // namespace

void ReadGroupBy(Cursor& in, Select& select) {
  select.group_by_all = in.AcceptUnlisted("ALL");
  if (!select.group_by_all) GroupByReader(select).Read(in);
}

}  // namespace freshet::sql
