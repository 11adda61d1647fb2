#include "sql/show_tree.h"

#include "base/strings.h"
#include "sql/parser.h"

namespace freshet::sql {
namespace {

constexpr const char* kOperators[] = {
    "or",    "and",   "not",    "=",       "!=", "<",    "<=",     ">", ">=", "<=>",
    "null?", "true?", "false?", "between", "in", "like", "regexp", "+", "-",  "*",
    "/",     "div",   "%",      "neg",     "&",  "|",    "^",      "~", "<<", ">>"};
constexpr const char* kJoins[] = {"cross",     "inner",     "left",       "right",     "full",
                                  "left-semi", "left-anti", "right-semi", "right-anti"};
constexpr const char* kBounds[] = {"first", "preceding", "current", "following", "last"};
constexpr const char* kSetOperators[] = {"union", "intersect", "except"};

template <typename Enum>
int Index(Enum value) {
  return static_cast<int>(value);
}

std::string Show(const TableRefPtr& table);
std::string Show(const std::string& name) { return name; }

std::string Show(const OrderItem& item) {
  return Format("{}:{}:{}", sql::Show(item.expr), item.descending ? "desc" : "asc",
                item.nulls_first ? "first" : "last");
}

std::string Show(const SelectItem& item) {
  if (item.expr) return sql::Show(item.expr) + (item.alias ? "=" + *item.alias : "");
  return freshet::Join(item.star_qualifier, ".") + "*" +
         freshet::Join(item.star_excludes, "",
                       [](const Name& name) { return "-" + name.parts[0]; });
}

using sql::Show;

template <typename Item>
std::string Each(const char* label, const std::vector<Item>& items) {
  if (items.empty()) return "";
  return label + freshet::Join(items, "", [](const Item& item) { return " " + Show(item); });
}

template <typename Pointer>
std::string Maybe(const char* label, const Pointer& child) {
  return child ? label + (" " + Show(child)) : "";
}

std::string ShowWindow(const Window& window) {
  std::string text =
      window.base + Each(" by", window.partition_by) + Each(" order", window.order_by);
  if (window.frame) {
    text += window.frame->is_range ? " range" : " rows";
    for (const FrameBound& bound : {window.frame->start, window.frame->end}) {
      text += Maybe("", bound.offset) + " " + kBounds[Index(bound.kind)];
    }
  }
  return Format("[{}]", Trim(text));
}

struct Shower {
  std::string operator()(const Literal& literal) const {
    const std::string text = FormatValue(literal.value, literal.type);
    return literal.type == kVarchar ? "'" + text + "'" : text;
  }
  std::string operator()(const ColumnRef& column) const { return freshet::Join(column.parts, "."); }
  std::string operator()(const Variable& variable) const {
    constexpr const char* kScopes[] = {"@", "@@", "@@global."};
    return kScopes[Index(variable.scope)] + variable.name;
  }
  std::string operator()(const Operation& operation) const {
    return Format("({})", Each(kOperators[Index(operation.op)], operation.operands));
  }
  std::string operator()(const Call& call) const {
    return Format("({}{}{}{}{}{}{}{}{})", call.name, call.star ? " *" : "",
                  call.distinct ? " distinct" : "", Each("", call.args),
                  call.ignore_nulls ? " ignore-nulls" : "", Each(" order", call.order_by),
                  Maybe(" separator", call.separator), Maybe(" filter", call.filter),
                  call.over ? " " + ShowWindow(*call.over) : "");
  }
  std::string operator()(const Cast& cast) const {
    return Format("({} {})", TypeName(cast.type), Show(cast.operand));
  }
  std::string operator()(const Case& choice) const {
    std::string text = "(case" + Maybe("", choice.operand);
    for (const auto& [when, then] : choice.branches) text += Maybe(" when", when) + Maybe("", then);
    return text + Maybe(" else", choice.otherwise) + ")";
  }
  std::string operator()(const ScalarSubquery& subquery) const { return Show(subquery.query); }
  std::string operator()(const Exists& exists) const {
    return Maybe("(exists", exists.query) + ")";
  }
  std::string operator()(const InSubquery& in) const {
    return Each("(in", in.operands) + Maybe("", in.query) + ")";
  }

  std::string operator()(const NamedTable& table) const {
    return freshet::Join(table.name.parts, ".") + Maybe(" version", table.version) +
           Maybe(" time", table.timestamp);
  }
  std::string operator()(const DerivedTable& table) const { return Show(table.query); }
  std::string operator()(const TableFunction& function) const {
    std::string text = "(" + function.name;
    for (const auto& [name, value] : function.arguments)
      text += " " + (name.empty() ? "" : name + "=") + Show(value);
    return text + ")";
  }
  std::string operator()(const Join& join) const {
    return Format("({} {} {}{}{})", kJoins[Index(join.kind)], Show(join.left), Show(join.right),
                  Maybe(" on", join.on), Each(" using", join.using_columns));
  }

  std::string operator()(const Select& select) const {
    std::string text = Each(select.distinct ? "distinct" : "select", select.items) +
                       Maybe(" from", select.from) + Maybe(" where", select.where) +
                       Each(" group", select.group_by) + (select.group_by_all ? " group-all" : "") +
                       Maybe(" having", select.having) + Maybe(" qualify", select.qualify);
    for (const NamedWindow& named : select.windows)
      text += " " + named.name + "=" + ShowWindow(named.window);
    return text;
  }
  std::string operator()(const Values& values) const {
    return freshet::Join(values.rows, " ", [](const auto& row) { return Each("row", row); });
  }
  std::string operator()(const SetOperation& operation) const {
    return kSetOperators[Index(operation.op)] + Each(operation.all ? "-all" : "", operation.inputs);
  }
  std::string operator()(const QueryPtr& query) const { return Show(query); }
};

std::string Show(const TableRefPtr& table) {
  return std::visit(Shower(), table->node) + (table->alias.empty() ? "" : "=" + table->alias) +
         Each(":", table->column_aliases);
}

}  // namespace

std::string Show(const ExprPtr& expr) { return std::visit(Shower(), expr->node); }

std::string Show(const QueryPtr& query) {
  std::string text = "{";
  for (const Cte& cte : query->with) {
    text += cte.name + Each(":", cte.column_aliases) + "=" + Show(cte.query) + " ";
  }
  text += std::visit(Shower(), query->body) + Each(" order", query->order_by);
  if (query->limit) text += Format(" limit {}+{}", query->offset, *query->limit);
  return text + "}";
}

std::string Rejection(std::string_view text, ErrorKind kind) {
  try {
    Parse(text);
  } catch (const Error& error) {
    return error.kind() == kind ? error.what() : "another kind of error";
  }
  return "no error";
}

}  // namespace freshet::sql
