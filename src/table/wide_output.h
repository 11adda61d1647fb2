#pragma once

#include <set>
#include <span>
#include <string>

#include "work/unit.h"

// Temporary files for rows that hold bitmaps or sketches. In an ExchangeOutput these would make
// pages of up to 100 MB, which a reader must hold twice however little of them it wants. So the
// sink writes them, in row groups of a few megabytes.
namespace freshet::table {

// Each term is the name of a column, and its SpooledType. A reader must cast it back to that.
work::TableOutput WideOutput(const std::string& folder, std::span<const work::Term> columns);

// Those of the columns that are known to be NULL throughout such a file.
std::set<std::string> NullColumns(const work::WrittenFile& file,
                                  std::span<const work::Term> columns);

}  // namespace freshet::table
