#include "view/explain_terms.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/strings.h"
#include "plan/functions/function.h"
#include "plan/walk.h"

namespace freshet::view {
namespace {

constexpr size_t kLongestText = 160;
constexpr int kComparison = 3;

// How tightly an infix operator binds, or 0 for any other function.
int BindingOf(const std::string& name) {
  if (name == "or") return 1;
  if (name == "and") return 2;
  if (name == "like" || name.find_first_not_of("<>=!") == std::string::npos) return kComparison;
  if (name == "+" || name == "-") return 4;
  return name == "*" || name == "/" || name == "%" ? 5 : 0;
}

std::string Shortened(std::string text) {
  if (text.size() <= kLongestText) return text;
  size_t end = kLongestText;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  text.resize(end);
  return text + "...";
}

}  // namespace

TermPrinter::TermPrinter(const plan::Node& root) {
  int scans = 0;
  plan::VisitNodes(root, [&](const plan::Node& node) { scans += node.As<plan::Scan>() ? 1 : 0; });
  NameColumns(root, scans > 1);
}

void TermPrinter::NameColumns(const plan::Node& node, bool qualifies) {
  for (const plan::NodePtr& input : node.inputs) NameColumns(*input, qualifies);
  const auto define = [&](const std::vector<plan::NamedExpr>& items) {
    for (const auto& [column, expr] : items) {
      if (column.name.empty() || expr->kind == plan::ExprKind::kColumn)
        names_.emplace(column.id, Shortened(Text(expr, kComparison + 1)));
    }
  };
  const auto define_call = [&](const plan::AggregateCall& call) {
    const std::string& name = call.function->names.front();
    names_.emplace(
        call.column.id,
        Format("{}({})", name, call.args.empty() && name == "count" ? "*" : Print(call.args)));
  };
  if (const auto* project = node.As<plan::Project>()) define(project->items);
  if (const auto* aggregate = node.As<plan::Aggregate>()) {
    define(aggregate->keys);
    std::ranges::for_each(aggregate->calls, define_call);
  }
  if (const auto* window = node.As<plan::Window>())
    std::ranges::for_each(window->calls, define_call, &plan::WindowCall::call);

  const auto* scan = node.As<plan::Scan>();
  const std::string prefix = scan && qualifies ? scan->source->name + "." : "";
  for (size_t i = 0; i < node.columns.size(); ++i) {
    const plan::Column& column = node.columns[i];
    names_.emplace(column.id,
                   column.name.empty() ? Format("column {}", i + 1) : prefix + column.name);
  }
}

std::string TermPrinter::Print(std::span<const plan::ExprPtr> terms) const {
  return Shortened(Join(terms, ", ", [&](const plan::ExprPtr& term) { return Text(term); }));
}

std::string TermPrinter::Text(const plan::ExprPtr& term, int outer_binding) const {
  if (term->kind == plan::ExprKind::kColumn) return names_.at(term->column);
  if (term->IsLiteral()) {
    if (IsNull(term->value)) return "NULL";
    const std::string text = FormatValue(term->value, term->type);
    return term->type == kVarchar || term->type.IsTemporal() ? Format("'{}'", text) : text;
  }
  const std::string& name = term->function->names.front();
  const std::span<const plan::ExprPtr> args = term->args;
  if (name == "cast") return Text(args.front(), outer_binding);
  if (name == "[]") return Format("[{}]", Print(args));
  if (name == "not") return Format("NOT ({})", Text(args.front()));
  if (name == "is_null") return Text(args.front(), kComparison + 1) + " IS NULL";
  if (name == "in")
    return Format("{} IN ({})", Text(args.front(), kComparison + 1), Print(args.subspan(1)));
  const int binding = BindingOf(name);
  if (binding == 0 || args.size() < 2) return Format("{}({})", name, Print(args));
  // Operators group from the left.
  int inner = binding;
  const std::string text = Join(args, Format(" {} ", ToUpper(name)), [&](const plan::ExprPtr& arg) {
    return Text(arg, std::exchange(inner, binding < kComparison ? binding : binding + 1));
  });
  return binding < outer_binding ? Format("({})", text) : text;
}

}  // namespace freshet::view
