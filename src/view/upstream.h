#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "view/pins.h"
#include "view/views.h"

// Views over views. Where two of a view's inputs lead to one source, both must reflect the same
// state of it. They are made to by refreshing them to pinned versions of all that they read.
namespace freshet::view {

struct BoundView;

// A refresh would have combined different states of a source. It has written nothing.
class MixedStates : public Error {
 public:
  explicit MixedStates(const std::string& how)
      : Error(ErrorKind::kConflict, "The view would mix different states of a source, as " + how),
        how_(how) {}

  const char* how() const { return how_.what(); }

 private:
  std::runtime_error how_;  // A text that is copied without throwing.
};

// Throws MixedStates. `bound` is the view's query under `pins`. Gives the sources that are
// uneven, for Position::uneven.
std::set<std::string> RequireOneState(catalog::Catalogs& catalogs, const View& view,
                                      const BoundView& bound, const PinnedTables& pins);

// The materialized views to refresh before a view.
struct UpstreamPlan {
  struct Item {
    View view;
    bool must_agree = false;  // With another view or table, so none of its partitions may lag.
  };
  std::vector<Item> views;          // Each after those that it reads.
  std::vector<std::string> tables;  // All that they and the view read, but do not add keys to.
};

// All views upstream if it `cascades`. Else the active ones that must agree.
UpstreamPlan PlanUpstream(catalog::Catalogs& catalogs, const View& view, bool cascades);

// The latest versions, with the built-in ones as of one instant. A table that cannot be loaded is
// left out, for the refresh that needs it to report.
PinnedTables PinTables(catalog::Catalogs& catalogs, std::span<const std::string> names);

// Whether one of the external tables has a newer version by now.
bool IsAnyOutdated(catalog::Catalogs& catalogs, const PinnedTables& pins);

}  // namespace freshet::view
