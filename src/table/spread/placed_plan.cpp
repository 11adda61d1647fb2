#include "table/spread/placed_plan.h"

#include <algorithm>
#include <utility>

#include "plan/walk.h"
#include "scan/files/files_source.h"
#include "scan/sources.h"
#include "scan/text/text_source.h"
#include "table/spread/partitioned_output.h"
#include "table/spread/planner.h"
#include "table/write/query_piece.h"

namespace freshet::table {
namespace {

using plan::NodePtr;

// Puts a FileSource in each Scan, and adds up how much workers could read of them.
class Pinner {
 public:
  Pinner(const plan::Node& root, const work::Executor& executor)
      : root_(root), executor_(executor) {}

  NodePtr Pin() {
    return plan::ReplaceNodes(NodePtr(NodePtr(), &root_), [&](const NodePtr& node) {
      return node->As<plan::Scan>() ? PinScan(node) : node;
    });
  }

  int64_t bytes() const { return bytes_; }
  bool has_parts() const { return has_parts_; }
  // Names the sources that cannot be read in parts, though they may be large.
  const std::set<std::string>& indivisible() const { return indivisible_; }

 private:
  NodePtr PinScan(const NodePtr& node) {
    const plan::Source* source = node->As<plan::Scan>()->source.get();
    if (FileSourceOf(*node)) return Counted(node);
    if (dynamic_cast<const scan::RowsSource*>(source)) return WholeScan(node, 0, executor_.stop());
    if (const auto* files = dynamic_cast<const scan::files::FilesSource*>(source)) {
      return PinFiles(node, *files);
    }
    const bool is_table = dynamic_cast<const scan::IcebergSource*>(source);
    if (is_table && !dynamic_cast<const scan::ChangesSource*>(source)) return PinTable(node);

    const int64_t bytes = scan::PlanSnapshotQuery(*node, executor_.stop()).input_bytes;
    // A load's text is on this machine only.
    if (!dynamic_cast<const scan::text::TextSource*>(source)) {
      bytes_ += bytes;
      if (!source->name.empty()) indivisible_.insert("reading the changes of " + source->name);
    }
    return WholeScan(node, bytes, executor_.stop());
  }

  NodePtr PinTable(const NodePtr& node) {
    const auto inputs = std::make_shared<const std::vector<scan::Input>>(
        scan::InputsOfScan(root_, *node, executor_.stop()));
    return Counted(FileScan(node->columns, scan::Batch::All(*inputs),
                            [node, inputs](scan::Reader& reader, const scan::Batch& batch) {
                              return reader.ReadScan(*node, batch);
                            }));
  }

  NodePtr PinFiles(const NodePtr& node, const scan::files::FilesSource& source) {
    const std::vector<std::string>& paths = source.paths();
    if (!std::ranges::all_of(paths, [&](const auto& path) { return executor_.IsShared(path); })) {
      indivisible_.insert("reading files that only the server has");
      return WholeScan(node, 0, executor_.stop());
    }
    std::vector<RowsSize> parts;
    parts.reserve(paths.size());
    for (size_t i = 0; i < paths.size(); ++i) {
      const int64_t bytes = source.BytesOf(i);
      parts.push_back({bytes / kGuessedRowBytes + 1, bytes});
      bytes_ += bytes;
    }
    has_parts_ = true;
    const auto read = [node, &source](scan::Reader& reader, size_t first, size_t count) {
      int64_t bytes = 0;
      return source.ReadSome(reader, *node, {first, first + count}, bytes);
    };
    return PartedScan(node->columns, parts, read, /*is_repeatable=*/false);
  }

  NodePtr Counted(const NodePtr& leaf) {
    const std::span<const scan::Input> inputs = FileSourceOf(*leaf)->files.inputs;
    has_parts_ = true;
    // The parts of a PartedScan have no paths.
    if (inputs.empty() || inputs.front().file().path.empty() ||
        executor_.IsShared(inputs.front().file().path)) {
      bytes_ += scan::InputBytes(inputs);
    }
    return leaf;
  }

  const plan::Node& root_;
  const work::Executor& executor_;
  int64_t bytes_ = 0;
  bool has_parts_ = false;
  std::set<std::string> indivisible_;
};

}  // namespace

PlacedPlan::PlacedPlan(const plan::Node& root, work::Executor& executor,
                       std::optional<int> bad_record_notes)
    : root_(root), executor_(executor), bad_record_notes_(bad_record_notes) {
  if (!executor.has_cluster()) return;
  Pinner pinner(root, executor);
  NodePtr pinned = pinner.Pin();
  if (!executor.Place(pinner.bytes())) return;
  std::ranges::for_each(pinner.indivisible(), NoteOneUnit);
  if (pinner.has_parts()) pinned_ = std::move(pinned);
}

work::Outcome PlacedPlan::Run(const MakeUnit& make_unit, bool keeps_order) const {
  if (!pinned_) {
    const auto whole = [&](engine::Query rows) { return make_unit(std::move(rows), 0); };
    return RunPlan(root_, executor_, whole, bad_record_notes_);
  }
  Rounds rounds(executor_, plan::FirstUnusedId(*pinned_), bad_record_notes_);
  const auto part = [&](engine::Query rows, const Slice& places) {
    return make_unit(std::move(rows), FirstPlace(places));
  };
  work::Outcome outcome = RunLastRound(rounds, PlanFlow(rounds, pinned_, keeps_order), part);
  engine::MergeNotes(rounds.notes(), outcome.notes);
  return outcome;
}

}  // namespace freshet::table
