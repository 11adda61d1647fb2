// any_value(x) = min(x)
// min_by(x, y) = min({y, x}).x FILTER (WHERE y IS NOT NULL), and max_by likewise
//
// Several such calls have a fingerprint of all their values between y and x, so that those which
// have the same y pick the same row.

#include "plan/rewrite/picks.h"

#include <utility>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/printer.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

ExprPtr MakeStruct(std::vector<ExprPtr> values) {
  // The cast to the call's type names the members.
  static const Function kStruct{.names = {"row"}, .sql = "row($*)"};
  std::vector<Member> members;
  members.reserve(values.size());
  for (const ExprPtr& value : values) members.push_back({MemberName(members.size()), value->type});
  return MakeTypedCall(&kStruct, std::move(values), Type::Struct(std::move(members)));
}

bool PicksByKey(const AggregateCall& call) {
  const std::string& name = FunctionName(call.function);
  return name == "min_by" || name == "max_by";
}

std::vector<AggregateCall*> CallsOf(Operator& op) {
  std::vector<AggregateCall*> calls;
  if (auto* aggregate = std::get_if<Aggregate>(&op)) {
    for (AggregateCall& call : aggregate->calls) calls.push_back(&call);
  } else {
    for (WindowCall& call : std::get<Window>(op).calls) calls.push_back(&call.call);
  }
  return calls;
}

// Changes the call, and returns the value that it had in terms of its new one.
ExprPtr PickStruct(AggregateCall& call, const ExprPtr& tie_break, ColumnMaker& maker) {
  std::vector<ExprPtr> members = {call.args[1], tie_break, call.args[0]};
  std::erase(members, nullptr);
  const ExprPtr last = MakeLiteral(MemberName(members.size() - 1), kVarchar);
  std::vector<ExprPtr> conditions = Conjuncts(call.filter);
  conditions.push_back(MakeCall("not", {MakeCall("is_null", {call.args[1]})}));
  const char* name = FunctionName(call.function) == "min_by" ? "min" : "max";
  const ExprPtr packed = MakeStruct(std::move(members));
  call = {.column = maker.Make(packed->type, call.column.name),
          .function = &ResolveFunction(name, {packed}),
          .args = {packed},
          .filter = AllOf(std::move(conditions))};
  return MakeCall(".", {MakeColumn(call.column), last});
}

}  // namespace

ExprPtr Fingerprint(std::vector<ExprPtr> values) {
  static const Function kFingerprint{.names = {kFingerprintName},
                                     .sql = "freshet_fingerprint(0, $*).hi"};
  return MakeTypedCall(&kFingerprint, std::move(values), kBigInt);
}

NodePtr PickByValue(const NodePtr& node, ColumnMaker& maker) {
  Operator op = node->op;
  const std::vector<AggregateCall*> calls = CallsOf(op);
  std::vector<ExprPtr> picked;
  for (AggregateCall* call : calls) {
    if (PicksByKey(*call)) picked.push_back(call->args[0]);
    if (FunctionName(call->function) == "any_value") {
      call->function = &ResolveFunction("min", call->args);
    }
  }
  if (picked.empty()) return MakeNode(std::move(op), node->inputs);
  const ExprPtr tie_break = picked.size() > 1 ? Fingerprint(picked) : nullptr;
  std::vector<NamedExpr> items = PassOn(node->columns);
  const size_t first_call = items.size() - calls.size();
  for (size_t i = 0; i < calls.size(); ++i) {
    if (PicksByKey(*calls[i])) items[first_call + i].expr = PickStruct(*calls[i], tie_break, maker);
  }
  return MakeProject(MakeNode(std::move(op), node->inputs), std::move(items));
}

}  // namespace freshet::plan
