#pragma once

#include <stop_token>
#include <string>

#include "base/error.h"
#include "catalog/catalogs.h"
#include "view/position.h"
#include "view/views.h"

// A lake view's table in its external catalog. See catalog/lake_view.h.
namespace freshet::view {

// Another writer committed first. Nothing has changed, and nothing will.
class ViewChanged : public Error {
 public:
  explicit ViewChanged(const std::string& name)
      : Error(ErrorKind::kConflict, "Another writer committed to the view " + name + " first") {}
};

// The latest version of a view of either kind. For a lake view it throws kUnknownTable if the table
// is gone, and BrokenView if others have altered it so that it cannot be refreshed.
catalog::TablePtr LoadView(catalog::Catalogs& catalogs, int64_t id);

// Commits a lake view's next version, and then `transaction`. `base` is from LoadView or from this.
// The state columns are those that `next` notes. Throws ViewChanged and kOutcomeUnknown.
// REQUIRES: `next` has a new snapshot with these positions.
catalog::TablePtr CommitToLake(catalog::Catalogs& catalogs, const catalog::Table& base,
                               iceberg::TableMetadata next, const Positions& positions,
                               catalog::Transaction transaction, const std::stop_token& stop);

// Commits a version that only lacks some snapshots, and removes the files that only those needed.
void ExpireInLake(catalog::Catalogs& catalogs, const catalog::Table& base,
                  iceberg::TableMetadata next, const std::stop_token& stop);

// Makes the view's empty table. Throws kAlreadyExists.
void CreateLakeTable(catalog::Catalogs& catalogs, const View& view);

// The same, if there is no table of its name. Unless `is_forced`, only for a view that was never
// refreshed, whose creation a crash may have cut short.
void RestoreLakeTable(catalog::Catalogs& catalogs, const View& view, bool is_forced);

// Both come before the same change to the anchor, and can be repeated if that failed.
void RenameLakeTable(catalog::Catalogs& catalogs, const View& view, const catalog::TableName& name);
void DropLakeTable(catalog::Catalogs& catalogs, const View& view);

}  // namespace freshet::view
