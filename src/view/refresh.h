#pragma once

#include <string>

#include "base/budget.h"
#include "catalog/catalogs.h"
#include "table/upkeep/keeper.h"
#include "table/write/tables.h"
#include "view/definition.h"
#include "view/request.h"

namespace freshet::view {

// One refresh of a view, from pinning its sources to looking after its files:
//
//   positions + source snapshots -> file diff -> strategy per partition -> units -> commit ->
//   upkeep
//
// `keeper` is that of the view, whose turn the caller has.
// Gives the sources' bindings as they are now.
std::vector<SourceBinding> RunRefresh(table::Tables& tables, Budget& budget,
                                      const std::string& spill_folder, int64_t view_id,
                                      const RefreshRequest& request, RefreshObserver& observer,
                                      table::Keeper& keeper);

}  // namespace freshet::view
