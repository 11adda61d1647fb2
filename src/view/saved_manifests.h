#pragma once

#include <string>
#include <unordered_set>

#include "iceberg/manifest_list.h"
#include "view/position.h"

namespace freshet::view {

// Copies, in the view's own folder, of the source manifests that its positions name. With them a
// view can still tell what changed after a source has expired the snapshot that it last read.
// Each manifest is copied once and shared by all positions.
class SavedManifests {
 public:
  explicit SavedManifests(const iceberg::TableMetadata& view);

  // Saves `state`, which is that of `source`, apart from what `committed` already holds. Anything
  // else in the folder may be half written, and is not trusted.
  void Save(const SourceState& source, const iceberg::ManifestSet& state,
            const Positions& committed) const;

  // Throws kMissingFile or kCorrupt.
  iceberg::ManifestSet Load(const SourceState& source) const;

  // The locations of all readable copies that these positions need.
  std::unordered_set<std::string> FilesOf(const Positions& positions) const;

 private:
  std::string folder_;
};

}  // namespace freshet::view
