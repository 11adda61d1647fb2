#include "view/remade_sources.h"

#include "base/error.h"
#include "view/position.h"

namespace freshet::view {

void RequirePublishedSources(const BoundView& bound, const iceberg::TableMetadata& view) {
  for (const auto& source : bound.sources) {
    const iceberg::TableMetadata& table = *source->table->metadata;
    if (source->catalog == catalog::kDefaultCatalog || table.CurrentSnapshot()) continue;
    const Positions positions = LoadPositions(view);
    const SourceState* before = positions.head.FindSource(source->FullName());
    if (!before || !before->snapshot_id || before->uuid == table.uuid) continue;
    Fail(ErrorKind::kUnavailable,
         "{} was dropped and made again, and has no snapshot yet. The view keeps its rows until "
         "the table's first commit. If it is meant to be empty, refresh the view with FORCE.",
         source->FullName());
  }
}

}  // namespace freshet::view
