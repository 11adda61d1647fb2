#pragma once

#include <string>

#include "plan/node.h"

// The calls whose result is their own state: a bitmap or a sketch that merges with others.
namespace freshet::view {

bool IsUnion(const plan::AggregateCall& call);

// Whether `other` has the value of `call`, which is a union.
bool IsSameUnion(const plan::AggregateCall& call, const plan::AggregateCall& other);

// The aggregates `name`_in and `name`_out over the rows of a change.
std::string PrintUnionChange(const plan::AggregateCall& call, const std::string& name,
                             bool only_adds);

}  // namespace freshet::view
