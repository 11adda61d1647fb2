#include "view/recompute.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/strings.h"
#include "plan/dictionaries.h"
#include "plan/printer.h"
#include "plan/rewrite/ties.h"
#include "plan/walk.h"
#include "scan/reader.h"
#include "view/delta/encoding.h"
#include "view/hash_slice.h"
#include "view/key_encoder.h"
#include "view/key_trace.h"
#include "view/selection.h"

namespace freshet::view {
namespace {

using table::PartitionSet;

// Some keys of some partitions.
struct Part {
  PartitionSet partitions;
  HashSlice slice;
};

// The rows that recomputing these partitions reads of one Scan of the query.
Selection Select(const CompiledView& view, const RefreshPlan& plan, const plan::Node& node,
                 const PartitionSet& partitions) {
  const auto scan =
      std::ranges::find(view.scans, &node, [](const ViewScan& s) { return s.node.get(); });
  return {view, *scan, plan.current.at(scan - view.scans.begin()), partitions};
}

class Recompute {
 public:
  Recompute(const CompiledView& view, const RefreshPlan& plan, const table::Sink& sink,
            int64_t unit_rows)
      : view_(view),
        plan_(plan),
        sink_(sink),
        unit_rows_(unit_rows),
        root_(QueryToRecompute(view)),
        slicing_key_(FindSlicingKey(*root_)) {}

  // Large partitions get pieces of their own, unless that would mean reading files twice.
  std::vector<work::Piece> Pieces(const PartitionSet& partitions) const {
    std::map<Row, int64_t> rows;
    for (size_t i = 0; i < view_.scans.size(); ++i) {
      if (!view_.scans[i].key) continue;
      const Selection selection(view_, view_.scans[i], plan_.current[i], partitions);
      for (const scan::Input& input : selection.inputs()) {
        if (!input.partition) return {PieceOf({partitions})};
        rows[*input.partition] += input.file().record_count;
      }
    }
    if (view_.single_position) return {PieceOf({partitions})};
    std::vector<work::Piece> pieces;
    Part part;
    for (int64_t total = 0; const auto& [partition, count] : rows) {
      part.partitions.insert(partition);
      total += count;
      if (total < unit_rows_ && partition != rows.rbegin()->first) continue;
      pieces.push_back(PieceOf(std::exchange(part, {})));
      total = 0;
    }
    return pieces;
  }

 private:
  work::Piece PieceOf(const Part& part) const {
    int64_t rows = 0;
    for (size_t i = 0; i < view_.scans.size(); ++i) {
      rows += scan::Batch::All(
                  Selection(view_, view_.scans[i], plan_.current[i], part.partitions).inputs())
                  .Rows();
    }
    return {.unit = [this, part] { return UnitOf(part); },
            .split = [this, part] { return Split(part); },
            .is_large = rows > unit_rows_ / 4};
  }

  std::vector<work::Piece> Split(const Part& part) const {
    if (part.partitions.size() > 1) {
      const auto middle = std::next(part.partitions.begin(), std::ssize(part.partitions) / 2);
      return {PieceOf({{part.partitions.begin(), middle}}),
              PieceOf({{middle, part.partitions.end()}})};
    }
    if (!slicing_key_) return {};
    return part.slice.Split([&](HashSlice half) { return PieceOf({part.partitions, half}); });
  }

  work::Unit UnitOf(const Part& part) const {
    const plan::Node& root = *root_;
    scan::Reader reader;
    const std::string select =
        plan::PrintQuery(root, [&](const plan::Node& node) { return Read(reader, node, part); });
    std::vector<std::string> columns;
    columns.reserve(root.columns.size());
    for (const plan::Column& column : root.columns) {
      columns.push_back(Format("{} AS {}", plan::ColumnName(column.id),
                               scan::FieldName(sink_.fields()[columns.size()].id)));
    }
    const bool is_one = part.partitions.size() == 1 && !view_.single_position;
    return sink_.WriteRows(
        reader.Finish(Format("SELECT {} FROM ({})", Join(columns, ", "), select)),
        is_one ? std::optional(*part.partitions.begin()) : std::nullopt);
  }

  std::string Read(scan::Reader& reader, const plan::Node& node, const Part& part) const {
    const Selection selection = Select(view_, plan_, node, part.partitions);
    std::string rows = selection.Read(reader, scan::Batch::All(selection.inputs()));
    if (!slicing_key_ || !slicing_key_->contains(&node)) return rows;
    return part.slice.Of(rows, Join(slicing_key_->at(&node), ", ", plan::PrintExpr));
  }

  const CompiledView& view_;
  const RefreshPlan& plan_;
  const table::Sink& sink_;
  const int64_t unit_rows_;
  const plan::NodePtr root_;
  const std::optional<ScanKeys> slicing_key_;
};

}  // namespace

plan::NodePtr QueryToRecompute(const CompiledView& view) {
  plan::ColumnMaker maker(plan::FirstUnusedId(*view.bound.query.root));
  return plan::BreakTies(view.bound.query.root, maker);
}

void EncodeKeys(const CompiledView& view, const RefreshPlan& plan, const PartitionSet& partitions,
                KeyEncoder& encoder) {
  const plan::NodePtr query = QueryToRecompute(view);
  for (const plan::Node* join : plan::EncodingJoins(*query)) {
    const plan::Node& left = *join->inputs.front();
    table::Keys keys;
    keys.select = [&](scan::Reader& reader) {
      return SelectKeys(*join, plan::PrintQuery(left, [&](const plan::Node& node) {
        const Selection selection = Select(view, plan, node, partitions);
        return selection.Read(reader, scan::Batch::All(selection.inputs()));
      }));
    };
    plan::VisitNodes(left, [&](const plan::Node& node) {
      if (node.As<plan::Scan>())
        keys.most_rows += scan::Batch::All(Select(view, plan, node, partitions).inputs()).Rows();
    });
    encoder.Encode(*join->inputs.back(), keys);
  }
}

std::vector<iceberg::DataFile> RecomputeQuery(const CompiledView& view, const RefreshPlan& plan,
                                              const PartitionSet& partitions,
                                              const table::Sink& sink, work::Executor& executor,
                                              double share) {
  const Recompute recompute(view, plan, sink, executor.rows_per_unit());
  std::vector<iceberg::DataFile> added;
  sink.Describe(executor.Run(recompute.Pieces(partitions), share), iceberg::FileContent::kData,
                added);
  return added;
}

}  // namespace freshet::view
