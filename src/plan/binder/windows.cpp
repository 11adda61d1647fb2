#include "plan/binder/windows.h"

#include <algorithm>

#include "base/strings.h"
#include "plan/constants.h"

namespace freshet::plan {
namespace {

using Kind = FrameBound::Kind;

// `window` with what it inherits. A named window can build only on those before it.
sql::Window Complete(sql::Window window, std::span<const sql::NamedWindow> named,
                     sql::Location location) {
  while (!window.base.empty()) {
    const auto found = std::ranges::find_if(
        named, [&](const auto& other) { return EqualsIgnoreCase(other.name, window.base); });
    if (found == named.end()) {
      std::vector<std::string> names;
      for (const sql::NamedWindow& other : named) names.push_back(other.name);
      sql::FailAt(location, ErrorKind::kInvalid, "Unknown window '{}'.{}", window.base,
                  DidYouMean(window.base, names));
    }
    const sql::Window& base = found->window;
    if (!window.partition_by.empty() || (!window.order_by.empty() && !base.order_by.empty()) ||
        (window.frame && base.frame)) {
      sql::FailAt(location, ErrorKind::kInvalid,
                  "A window based on '{}' can only add an ORDER BY or a frame that it lacks",
                  window.base);
    }
    window.base = base.base;
    window.partition_by = base.partition_by;
    if (window.order_by.empty()) window.order_by = base.order_by;
    if (!window.frame) window.frame = base.frame;
    named = named.first(found - named.begin());
  }
  return window;
}

// The type in which a frame's offsets are given: rows, days, or the sort key's own units.
Type OffsetType(const WindowCall& call, bool is_range, sql::Location location) {
  if (!is_range) return kBigInt;
  const Type key = call.order.size() == 1 ? call.order.front().expr->type : kNullType;
  if (key == kDate) return kInt;
  if (!key.IsNumeric()) {
    sql::FailAt(location, ErrorKind::kInvalid,
                "RANGE with an offset needs one ORDER BY key, a number or a DATE");
  }
  return key.IsInteger() ? kBigInt : key.IsFloating() ? kDouble : key;
}

FrameBound BindBound(ExprBinder& binder, const sql::FrameBound& bound, const WindowCall& call,
                     bool is_range) {
  static_assert(static_cast<int>(sql::FrameBound::Kind::kUnboundedFollowing) ==
                static_cast<int>(Kind::kUnboundedFollowing));
  const auto kind = static_cast<Kind>(bound.kind);
  if (!bound.offset) return {kind};
  const sql::Location location = bound.offset->location;
  const Type type = OffsetType(call, is_range, location);
  const ExprPtr offset = binder.Bind(*bound.offset);
  const std::optional<Value> value = type == kDouble
                                         ? FoldCast(offset->value, offset->type, type)
                                         : ConvertExactly(offset->value, offset->type, type);
  if (!value || *value < FoldCast(int64_t{0}, kBigInt, type)) {
    sql::FailAt(location, ErrorKind::kInvalid,
                "A frame's offset must be a constant {} that is not negative", TypeName(type));
  }
  return {kind, MakeLiteral(*value, type)};
}

}  // namespace

void BindOver(ExprBinder& binder, const sql::Window& over, std::span<const sql::NamedWindow> named,
              sql::Location location, WindowCall& call) {
  const sql::Window window = Complete(over, named, location);
  for (const sql::ExprPtr& key : window.partition_by) call.partition.push_back(binder.Bind(*key));
  for (const sql::OrderItem& key : window.order_by) {
    call.order.push_back({binder.Bind(*key.expr), key.descending, key.nulls_first});
  }
  if (!window.frame) return;
  const bool is_range = window.frame->is_range;
  const FrameBound start = BindBound(binder, window.frame->start, call, is_range);
  const FrameBound end = BindBound(binder, window.frame->end, call, is_range);
  if (start.kind > end.kind || start.kind == Kind::kUnboundedFollowing ||
      end.kind == Kind::kUnboundedPreceding) {
    sql::FailAt(location, ErrorKind::kInvalid, "A window's frame cannot start after it ends");
  }
  call.frame = Frame{!is_range, start, end};
}

}  // namespace freshet::plan
