#include "view/key_encoder.h"

#include <algorithm>

#include "storage/sync_group.h"
#include "view/dictionaries.h"

namespace freshet::view {

std::shared_ptr<const table::Encoding> KeyEncoder::Encode(const plan::Node& scan,
                                                          const table::Keys& keys) {
  const storage::SyncScope direct(nullptr);  // The keys have a commit of their own.
  const auto& planned = dynamic_cast<const scan::IcebergSource&>(*scan.As<plan::Scan>()->source);
  auto encoding = std::make_shared<const table::Encoding>(tables_, *planned.table, keys, executor_);
  report_.keys_added += encoding->added();
  Advance(planned, {encoding->version(), planned.time_zone});
  return encoding;
}

void KeyEncoder::Advance(const scan::IcebergSource& planned, const scan::IcebergSource& next) {
  const std::string name = planned.FullName();
  Position& head = plan_.positions.head;
  SourceState& used = *std::ranges::find(head.sources, name, &SourceState::name);
  const SourceState now = StateOf(next);
  if (now == used) return;
  if (!HasOnlyGrown(planned, used, next)) throw DictionaryChanged(name);

  plan_.files->Advance(next, head);
  used = now;
  if (now.snapshot_id) report_.versions[name].end = std::to_string(*now.snapshot_id);
  for (size_t i = 0; i < view_.scans.size(); ++i) {
    if (view_.scans[i].source->FullName() == name)
      plan_.current[i] = plan_.files->Current(view_.scans[i], nullptr);
  }
}

// The query stays bound to the planned version, so that must be able to read the new files.
bool KeyEncoder::HasOnlyGrown(const scan::IcebergSource& planned, const SourceState& used,
                              const scan::IcebergSource& next) const {
  const iceberg::TableMetadata &before = *planned.table->metadata, &after = *next.table->metadata;
  if (next.FullName() != used.name || after.current_schema_id != before.current_schema_id ||
      after.default_spec_id != before.default_spec_id) {
    return false;
  }
  std::vector<scan::Input> changes;
  for (iceberg::FileChange& change :
       scan::ChangedFiles(after, plan_.files->Manifests(planned), used.snapshot_id, next.snapshot,
                          {{.stop = executor_.stop()}})
           .changes) {
    changes.push_back({std::move(change)});
  }
  return std::ranges::all_of(view_.scans, [&](const ViewScan& scan) {
    return scan.source->FullName() != used.name || OnlyGainsRows(*scan.node, changes, executor_);
  });
}

}  // namespace freshet::view
