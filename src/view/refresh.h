#pragma once

#include <string>

#include "base/budget.h"
#include "catalog/catalogs.h"
#include "view/definition.h"
#include "view/request.h"

namespace freshet::view {

// One refresh of a view, from pinning its sources to looking after its files:
//
//   positions + source snapshots -> file diff -> strategy per partition -> units -> commit ->
//   upkeep
//
// `may_have_leftovers` says that an earlier refresh may have died and left files behind. It stays
// or becomes true unless this one knows that none are left. REQUIRES: one at a time per view.
// Gives the sources' bindings as they are now.
std::vector<SourceBinding> RunRefresh(catalog::Catalogs& catalogs, Budget& budget,
                                      const std::string& spill_folder, int64_t view_id,
                                      const RefreshRequest& request, RefreshObserver& observer,
                                      bool& may_have_leftovers);

}  // namespace freshet::view
