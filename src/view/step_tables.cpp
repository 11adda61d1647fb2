#include "view/step_tables.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/pruning.h"
#include "scan/pruning.h"
#include "view/dictionaries.h"
#include "view/key_encoder.h"
#include "view/selection.h"

namespace freshet::view {
namespace {

const StageSource* StageOf(const plan::Node& scan) {
  return dynamic_cast<const StageSource*>(scan.As<plan::Scan>()->source.get());
}

Feed MakeFeed(const plan::Node& scan, std::shared_ptr<const std::vector<scan::Input>> files,
              table::BatchSelect read) {
  const bool only_adds = scan::Batch::All(*files).OnlyAdds();
  return {scan.columns, std::move(files), std::move(read), !only_adds, only_adds};
}

// How many whole numbers lie within the files' bounds of the field.
int64_t CountWithinBounds(const iceberg::TableMetadata& table, const iceberg::ManifestSet& state,
                          const iceberg::Field& field) {
  Int128 least = INT64_MAX, greatest = INT64_MIN;
  iceberg::PlanScanInParts(table, state, {.keep_stats = {field.id}}, [&](const auto& tasks) {
    for (const iceberg::ScanTask& task : tasks) {
      const iceberg::ColumnRange range = iceberg::RangeOf(table, *task.file, field);
      if (range.all_null) continue;
      const bool is_bounded =
          range.lower && range.upper && std::holds_alternative<int64_t>(*range.lower);
      least = std::min<Int128>(least, is_bounded ? std::get<int64_t>(*range.lower) : INT64_MIN);
      greatest =
          std::max<Int128>(greatest, is_bounded ? std::get<int64_t>(*range.upper) : INT64_MAX);
    }
  });
  return static_cast<int64_t>(std::clamp<Int128>(greatest - least + 1, 1, INT64_MAX));
}

}  // namespace

void StepTables::Advance(size_t stage, const iceberg::TableMetadata& next) {
  const iceberg::TableMetadata& before = plan_.side_tables[stage];
  const Side& side = sides_[stage] = {std::make_shared<iceberg::TableMetadata>(next),
                                      iceberg::LoadManifests(next, next.CurrentSnapshot())};
  if (!changes_) return;
  for (iceberg::FileChange& change : iceberg::DiffFiles(
           next, iceberg::LoadManifests(before, before.CurrentSnapshot()), side.state)) {
    side_changes_[stage].push_back({std::move(change)});
  }
}

Feed StepTables::Change(const plan::Node& scan) {
  if (const StageSource* source = StageOf(scan))
    return SideFeed(scan, side_changes_[source->stage]);
  const size_t index = IndexOf(scan);
  return SourceFeed(view_.scans[index], changes_->files[index]);
}

Feed StepTables::Current(const plan::Node& root, const plan::Node& scan) {
  if (StageOf(scan)) {
    const Side& side = SideOf(scan);
    return SideFeed(scan, scan::AsInputs(iceberg::PlanScan(
                              *side.table, side.state, {.filter = plan::ScanFilter(root, scan)})));
  }
  const size_t index = IndexOf(scan);
  const ViewScan& source = view_.scans[index];
  const iceberg::Filter filter = scan::PruningFilter(root, scan);
  if (!changes_ && filter == source.filter) return SourceFeed(source, plan_.current[index]);
  Feed feed = SourceFeed(source, plan_.files->Current(source, &partitions_, filter));
  if (IsLookedUp(scan)) return feed;
  for (const scan::Input& input : feed.inputs()) {
    if (lookups_.files.insert(std::hash<std::string>()(input.file().path) + index).second)
      lookups_.rows += input.file().record_count;
  }
  return feed;
}

Tables::Size StepTables::SizeOf(const plan::Node& scan) {
  // What is at hand already needs no pruning.
  if (!StageOf(scan) && !IsSource(scan)) return {};
  const iceberg::ManifestSet& state =
      StageOf(scan) ? SideOf(scan).state
                    : plan_.files->Manifests(*view_.scans[IndexOf(scan)].source);
  return SizeOfTable(state);
}

int64_t StepTables::CountValues(const plan::Node& scan, plan::ColumnId column) {
  if (!StageOf(scan) && !IsSource(scan)) return INT64_MAX;
  const auto place =
      std::ranges::find(scan.columns, column, &plan::Column::id) - scan.columns.begin();
  const int index = scan.As<plan::Scan>()->source_columns[place];
  if (StageOf(scan)) {
    const Side& side = SideOf(scan);
    return CountWithinBounds(*side.table, side.state, side.table->CurrentSchema().fields[index]);
  }
  const scan::IcebergSource& source = *view_.scans[IndexOf(scan)].source;
  return CountWithinBounds(*source.table->metadata, plan_.files->Manifests(source),
                           source.fields[index]);
}

bool StepTables::IsSource(const plan::Node& scan) const {
  return IndexOf(scan) < view_.scans.size();
}

std::shared_ptr<const table::Encoding> StepTables::Encode(const plan::Node& scan,
                                                          const table::Keys& keys) {
  auto encoding = encoder_.Encode(scan, keys);
  placement_.StartOverIfMoved();
  return encoding;
}

size_t StepTables::IndexOf(const plan::Node& scan) const {
  const auto node = [](const ViewScan& candidate) { return candidate.node.get(); };
  return std::ranges::find(view_.scans, &scan, node) - view_.scans.begin();
}

const StepTables::Side& StepTables::SideOf(const plan::Node& scan) {
  const size_t stage = StageOf(scan)->stage;
  if (!sides_.contains(stage)) {
    const iceberg::TableMetadata& table = plan_.side_tables[stage];
    sides_[stage] = {std::make_shared<iceberg::TableMetadata>(table),
                     iceberg::LoadManifests(table, table.CurrentSnapshot())};
  }
  return sides_.at(stage);
}

Feed StepTables::SourceFeed(const ViewScan& scan, std::span<const LocatedFile> files) {
  const auto selection = std::make_shared<Selection>(view_, scan, files, partitions_);
  placement_.WillRead(selection->inputs());
  reads_.Add(*scan.source, selection->inputs());
  return MakeFeed(*scan.node, {selection, &selection->inputs()},
                  std::bind_front(&Selection::Read, selection));
}

Feed StepTables::SideFeed(const plan::Node& scan, std::vector<scan::Input> inputs) {
  if (!view_.single_position) {
    for (scan::Input& input : inputs) input.partition = input.file().partition;
    std::erase_if(inputs,
                  [&](const auto& input) { return !partitions_.contains(*input.partition); });
    std::ranges::stable_sort(inputs, {}, &scan::Input::partition);
  }
  placement_.WillRead(inputs);
  const auto read = [table = SideOf(scan).table, columns = scan.columns](scan::Reader& reader,
                                                                         const scan::Batch& batch) {
    const auto fields = std::span(table->CurrentSchema().fields).first(columns.size());
    std::string list;
    for (size_t i = 0; i < columns.size(); ++i) {
      list += Format("CAST({} AS {}) AS {}, ", scan::FieldName(fields[i].id),
                     plan::PrintType(columns[i].type), plan::ColumnName(columns[i].id));
    }
    return Format("SELECT {}row_id, weight FROM ({})", list, reader.Read(*table, fields, batch));
  };
  return MakeFeed(scan, std::make_shared<std::vector<scan::Input>>(std::move(inputs)), read);
}

}  // namespace freshet::view
