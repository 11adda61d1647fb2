#include "view/saved_manifests.h"

#include "base/error.h"
#include "iceberg/manifest_fetching.h"
#include "storage/files.h"
#include "view/meaning.h"

namespace freshet::view {
namespace {

// The uuid is part of the name, since a table that is made anew may use the same paths again.
std::string CopyOf(const std::string& folder, const SourceState& source, const std::string& path) {
  const std::string identity = Format("{}\n{}\n{}", source.name, source.uuid, path);
  return Format("{}/{}.avro", folder, Digest(identity));
}

std::string ListOf(const std::string& folder, const SourceState& source) {
  return CopyOf(folder, source, Format("{}\n{}", source.snapshot_id.value(), source.manifest_list));
}

std::vector<SourceState> SavedStates(const Positions& positions) {
  std::vector<SourceState> sources = positions.head.sources;
  sources.push_back(positions.ledger.files);
  for (const Lagging& lagging : positions.lagging) sources.append_range(lagging.position.sources);
  std::erase_if(sources, [](const SourceState& source) { return !source.snapshot_id; });
  return sources;
}

// Without its list a position is of no use, and the next refresh that needs it says so.
std::optional<iceberg::ManifestSet> TryLoad(const SavedManifests& saved,
                                            const SourceState& source) {
  try {
    return saved.Load(source);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
    return std::nullopt;
  }
}

}  // namespace

SavedManifests::SavedManifests(const iceberg::TableMetadata& view)
    : folder_(storage::Child(OwnFolder(view), "positions")) {}

void SavedManifests::Save(const SourceState& source, const iceberg::ManifestSet& state,
                          const Positions& committed) const {
  if (!source.snapshot_id) return;
  std::unordered_set<std::string> saved;  // By the source's own paths.
  for (const SourceState& earlier : SavedStates(committed)) {
    if (earlier.name != source.name || earlier.uuid != source.uuid) continue;
    std::optional<iceberg::ManifestSet> old = TryLoad(*this, earlier);
    if (!old) continue;
    if (ListOf(folder_, earlier) == ListOf(folder_, source)) return;
    for (iceberg::ManifestFile& manifest : old->manifests) saved.insert(std::move(manifest.path));
  }
  const auto copy_of = [&](const iceberg::ManifestFile& manifest) {
    return CopyOf(folder_, source, manifest.path);
  };
  std::vector<const iceberg::ManifestFile*> unsaved;
  for (const iceberg::ManifestFile& manifest : state.manifests) {
    if (!saved.contains(manifest.path)) unsaved.push_back(&manifest);
  }
  iceberg::CopyManifests(state, unsaved, copy_of);
  iceberg::WriteManifestList(ListOf(folder_, source), state.manifests);
}

iceberg::ManifestSet SavedManifests::Load(const SourceState& source) const {
  if (!source.snapshot_id) return {};
  return {
      iceberg::ReadManifestList(ListOf(folder_, source)),
      [folder = folder_, source](const std::string& path) { return CopyOf(folder, source, path); }};
}

std::unordered_set<std::string> SavedManifests::FilesOf(const Positions& positions) const {
  std::unordered_set<std::string> files;
  for (const SourceState& source : SavedStates(positions)) {
    const std::optional<iceberg::ManifestSet> state = TryLoad(*this, source);
    if (!state) continue;
    for (const iceberg::ManifestFile& manifest : state->manifests) {
      files.insert(state->LocationOf(manifest));
    }
    files.insert(ListOf(folder_, source));
  }
  return files;
}

}  // namespace freshet::view
