#pragma once

#include "view/delta/stage.h"

// The first k rows of each key, of which the latest row is the case k = 1:
//
//   new(key) = top(stored(key) + inserted(key))   unless a stored row of the key was retracted
//   new(key) = top(R1(key))                       if one was
namespace freshet::view {

// REQUIRES: the shape's operator is a TopK.
std::shared_ptr<const Stage> MakeTopKStage(Stage::Shape shape);

}  // namespace freshet::view
