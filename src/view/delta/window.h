#pragma once

#include "view/delta/stage.h"

// Window functions. With K the partitions in which the net change has a row:
//
//   d(window) = window(R1 restricted to K) - the stored rows of K
//
// Rows that come out as they are stored are left alone.
namespace freshet::view {

// REQUIRES: the shape's operator is a Window.
std::shared_ptr<const Stage> MakeWindowStage(Stage::Shape shape);

}  // namespace freshet::view
