#pragma once

#include "view/delta/stage.h"

// A view without a key:  copies(row) += sum of the weights of that row in the change
//
// The whole row is fingerprinted. A positive sum appends that many copies, and a negative one
// deletes that many.
namespace freshet::view {

// The shape's `top` is the stage's input, whatever its operators are.
std::shared_ptr<const Stage> MakeCopiesStage(Stage::Shape shape);

}  // namespace freshet::view
