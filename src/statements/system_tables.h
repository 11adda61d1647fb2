#pragma once

#include <string>
#include <vector>

#include "statements/context.h"
#include "statements/listing.h"

// The tables of information_schema. Those about databases, tables and columns describe the catalog
// that they are read through; the others are the same in every catalog.
namespace freshet::statements {

// Sorted.
std::vector<std::string> SystemTableNames();

// Both throw kUnknownTable.
std::vector<ResultColumn> SystemTableColumns(const FullName& name);
Listing ReadSystemTable(const Context& context, const FullName& name);

}  // namespace freshet::statements
