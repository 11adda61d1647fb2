#pragma once

#include <optional>
#include <span>
#include <string>

#include "plan/node.h"

// Filter and projection:  d(f(R)) = f(dR)
//
// They treat each row alone, so the change passes through them and keeps its weights.
namespace freshet::view {

// The first node, from `node` down, that is not such an operator. An ORDER BY without LIMIT is
// passed over too, as a table has no order.
const plan::Node& BelowLinear(const plan::Node& node);

// The column of that node which the column `id` of `node` merely passes on, if it does.
std::optional<plan::ColumnId> OriginBelowLinear(const plan::Node& node, plan::ColumnId id);

// A column that rides along with the rows, such as their weight.
struct Rider {
  std::string name;
  Type type;
};

// Applies the operators from `top` down to BelowLinear(top), to `rows`: a SELECT with the columns
// of that lower node and the riders. Gives the columns of `top`, and the riders, and no others.
std::string ApplyLinear(const plan::Node& top, const std::string& rows,
                        std::span<const Rider> riders);

}  // namespace freshet::view
