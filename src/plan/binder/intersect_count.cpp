#include "plan/binder/intersect_count.h"

#include <span>
#include <utility>

namespace freshet::plan {
namespace {

// A balanced tree, so that a long list of values is not a deep one.
sql::ExprPtr CommonTo(std::span<const sql::ExprPtr> values, const sql::Call& call,
                      sql::Location location) {
  const auto make = [&](sql::Expr::Node node) {
    return std::make_shared<const sql::Expr>(std::move(node), location);
  };
  if (const size_t half = values.size() / 2; half > 0) {
    return make(sql::Call{"bitmap_and",
                          {CommonTo(values.first(half), call, location),
                           CommonTo(values.subspan(half), call, location)}});
  }
  const sql::ExprPtr matches =
      make(sql::Operation{sql::Operator::kEqual, {call.args[1], values.front()}});
  return make(
      sql::Call{.name = "bitmap_union",
                .args = {make(sql::Call{"if", {matches, call.args[0], make(sql::Literal{})}})},
                .filter = call.filter,
                .over = call.over});
}

}  // namespace

sql::Call ExpandIntersectCount(const sql::Call& call, sql::Location location) {
  return {"bitmap_count", {CommonTo(std::span(call.args).subspan(2), call, location)}};
}

}  // namespace freshet::plan
