#pragma once

#include <string>
#include <string_view>

#include "plan/node.h"

namespace freshet::view {

// 32 hexadecimal digits.
std::string Digest(std::string_view text);

// Equal for two trees only if they give the same rows, and have their aggregates in the same order.
// Names, column ids, unused columns and the places of projections make no difference.
// REQUIRES: every scan reads a scan::IcebergSource.
std::string MeaningOf(const plan::Node& root);

// Equal for two trees only if their aggregates, windows and rankings give the same rows, with the
// columns in the same order. That order is the layout of a stage's table. REQUIRES: as above.
std::string LayoutOf(const plan::Node& root);

}  // namespace freshet::view
