#include "plan/plan_fixture.h"

#include <map>

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/walk.h"
#include "sql/parser.h"

namespace freshet::plan {
namespace {

class Tables : public Resolver {
 public:
  Tables() {
    Add("t", {{"k", kInt, 1},
              {"x", kBigInt, 2},
              {"s", kVarchar, 3},
              {"d", kDate, 4},
              {"ts", kDateTime, 5},
              {"m", Type::Decimal(12, 2), 6},
              {"f", kFloat, 7},
              {"b", kBoolean, 8}});
    Add("u", {{"k", kInt, 1},
              {"y", kBigInt, 2},
              {"unbounded", kInt},
              {"nested", kVarchar, 4, "it is a struct"}});
  }

  std::shared_ptr<const Source> Resolve(const std::vector<std::string>& name) override {
    const auto found = tables_.find(name.back());
    if (found == tables_.end()) Fail(ErrorKind::kUnknownTable, "No table '{}'", name.back());
    return found->second;
  }

 private:
  void Add(const std::string& name, std::vector<SourceColumn> columns) {
    auto source = std::make_shared<Source>();
    source->catalog = "lake";
    source->database = "db";
    source->name = name;
    source->columns = std::move(columns);
    tables_[name] = source;
  }

  std::map<std::string, std::shared_ptr<const Source>> tables_;
};

}  // namespace

BoundQuery BindText(const std::string& query) {
  Tables tables;
  BindContext context{.resolver = &tables};
  context.environment.now = *ParseDateTime("2026-05-04 10:30:00");
  context.read_variable = [](VariableScope, const std::string&) {
    return MakeLiteral(int64_t{7}, kBigInt);
  };
  return Bind(*sql::ParseQuery(query), context);
}

std::string BindError(const std::string& query) {
  try {
    BindText(query);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string Shape(const Node& node) {
  if (const auto* scan = node.As<Scan>()) {
    return Format("{}[{}]", scan->source->name,
                  freshet::Join(scan->source_columns, ",",
                                [&](int i) { return scan->source->columns[i].name; }));
  }
  static constexpr const char* kNames[] = {"Scan", "Values", "Filter", "Project", "Aggregate",
                                           "Join", "Window", "Set",    "Sort"};
  return Format(
      "{}({})", kNames[node.op.index()],
      freshet::Join(node.inputs, ", ", [](const NodePtr& input) { return Shape(*input); }));
}

std::string Describe(const ExprPtr& expr, const Node& root) {
  if (expr->IsLiteral()) return FormatValue(expr->value, expr->type) + ":" + TypeName(expr->type);
  if (expr->kind == ExprKind::kCall) {
    return Format(
        "{}({})", FunctionName(expr->function),
        freshet::Join(expr->args, ", ", [&](const ExprPtr& arg) { return Describe(arg, root); }));
  }
  std::string name = "subquery";
  VisitNodes(root, [&](const Node& node) {
    for (const Column& column : node.columns) {
      if (column.id == expr->column) name = column.name;
    }
  });
  return name;
}

}  // namespace freshet::plan
