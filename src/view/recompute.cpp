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
#include "table/dictionary/encoding.h"
#include "table/spread/leaves.h"
#include "table/spread/spread.h"
#include "view/delta/encoding.h"
#include "view/hash_slice.h"
#include "view/key_encoder.h"
#include "view/key_trace.h"
#include "view/selection.h"

namespace freshet::view {
namespace {

using table::PartitionSet;

// After an exchange each unit may write a file for every partition that is computed with its own.
constexpr size_t kMostPartitionsSpreadTogether = 16;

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

// Part of the query, as table::Spread takes it. The partitions must outlive it.
plan::NodePtr OverFiles(const CompiledView& view, const RefreshPlan& plan,
                        const plan::NodePtr& tree, const PartitionSet& partitions) {
  return plan::ReplaceNodes(tree, [&](const plan::NodePtr& node) {
    if (!node->As<plan::Scan>()) return node;
    const auto rows = std::make_shared<const Selection>(Select(view, plan, *node, partitions));
    return table::FileScan(node->columns, scan::Batch::All(rows->inputs()),
                           std::bind_front(&Selection::Read, rows));
  });
}

class Recompute {
 public:
  Recompute(const CompiledView& view, const RefreshPlan& plan, const table::Sink& sink,
            work::Executor& executor)
      : view_(view),
        plan_(plan),
        sink_(sink),
        executor_(executor),
        unit_rows_(executor.rows_per_unit()),
        root_(QueryToRecompute(view)),
        slicing_key_(FindSlicingKey(*root_)) {}

  std::vector<iceberg::DataFile> RunHere(const PartitionSet& partitions, double share) const {
    std::vector<work::Piece> pieces;
    for (const PartitionSet& group : Groups(partitions, unit_rows_)) {
      pieces.push_back(PieceOf({group}));
    }
    return Write(std::move(pieces), share);
  }

  // Small partitions need no exchange, as a unit takes some of them whole.
  std::vector<iceberg::DataFile> RunOnCluster(const PartitionSet& partitions, double share) const {
    const std::vector<PartitionSet> groups = Groups(partitions, unit_rows_ / 8);
    std::vector<work::Piece> whole;
    std::vector<PartitionSet> large;
    for (const PartitionSet& group : groups) {
      work::Piece piece = PieceOf({group});
      if (!piece.is_large && !executor_.spreads_everything()) {
        whole.push_back(std::move(piece));
      } else if (large.empty() ||
                 large.back().size() + group.size() > kMostPartitionsSpreadTogether) {
        large.push_back(group);
      } else {
        large.back().insert_range(group);
      }
    }
    share /= static_cast<double>(large.size() + (whole.empty() ? 0 : 1));
    std::vector<iceberg::DataFile> added;
    if (!whole.empty()) added = Write(std::move(whole), share);
    for (const PartitionSet& group : large) {
      const auto store = [&](engine::Query rows) { return Store(std::move(rows), group); };
      added.append_range(
          Write(table::Spread(OverFiles(view_, plan_, root_, group), executor_, store), share));
    }
    return added;
  }

 private:
  // Each has about so many rows, or one larger partition. There is just one group if more would
  // mean reading files twice.
  std::vector<PartitionSet> Groups(const PartitionSet& partitions, int64_t group_rows) const {
    std::map<Row, int64_t> rows;
    for (size_t i = 0; i < view_.scans.size(); ++i) {
      if (!view_.scans[i].key) continue;
      const Selection selection(view_, view_.scans[i], plan_.current[i], partitions);
      for (const scan::Input& input : selection.inputs()) {
        if (!input.partition) return {partitions};
        rows[*input.partition] += input.file().record_count;
      }
    }
    if (view_.single_position) return {partitions};
    std::vector<PartitionSet> groups;
    for (int64_t total = group_rows; const auto& [partition, count] : rows) {
      if (total >= group_rows) {
        groups.emplace_back();
        total = 0;
      }
      groups.back().insert(partition);
      total += count;
    }
    return groups;
  }

  std::vector<iceberg::DataFile> Write(std::vector<work::Piece> pieces, double share) const {
    std::vector<iceberg::DataFile> added;
    sink_.Describe(executor_.Run(std::move(pieces), share), iceberg::FileContent::kData, added);
    return added;
  }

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
    scan::Reader reader;
    std::string select =
        plan::PrintQuery(*root_, [&](const plan::Node& node) { return Read(reader, node, part); });
    return Store(reader.Finish(std::move(select)), part.partitions);
  }

  // Writes rows of the query, all of which belong to these partitions.
  work::Unit Store(engine::Query rows, const PartitionSet& partitions) const {
    std::vector<std::string> columns;
    columns.reserve(root_->columns.size());
    for (const plan::Column& column : root_->columns) {
      columns.push_back(Format("{} AS {}", plan::ColumnName(column.id),
                               scan::FieldName(sink_.fields()[columns.size()].id)));
    }
    rows.select = Format("SELECT {} FROM ({})", Join(columns, ", "), rows.select);
    const bool is_one = partitions.size() == 1 && !view_.single_position;
    return sink_.WriteRows(std::move(rows),
                           is_one ? std::optional(*partitions.begin()) : std::nullopt);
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
  work::Executor& executor_;
  const int64_t unit_rows_;
  const plan::NodePtr root_;
  const std::optional<ScanKeys> slicing_key_;
};

// The columns of its left input that an encoding join's keys use.
std::vector<plan::Column> ColumnsOfKeys(const plan::Node& join) {
  std::set<plan::ColumnId> used;
  for (const plan::ExprPtr& key : plan::KeysOf(join)) used.merge(plan::ColumnsUsed(key));
  std::vector<plan::Column> columns = join.inputs.front()->columns;
  std::erase_if(columns, [&](const plan::Column& column) { return !used.contains(column.id); });
  return columns;
}

}  // namespace

plan::NodePtr QueryToRecompute(const CompiledView& view) {
  plan::ColumnMaker maker(plan::FirstUnusedId(*view.bound.query.root));
  return plan::BreakTies(view.bound.query.root, maker);
}

void EncodeKeys(const CompiledView& view, const RefreshPlan& plan, const PartitionSet& partitions,
                KeyEncoder& encoder, work::Executor& executor) {
  const plan::NodePtr query = QueryToRecompute(view);
  for (const plan::Node* join : plan::EncodingJoins(*query)) {
    if (executor.is_spread()) {
      const plan::NodePtr left = OverFiles(view, plan, join->inputs.front(), partitions);
      const Feed rows = SpoolTree(left, plan::MakeInteger(1), ColumnsOfKeys(*join), executor);
      encoder.Encode(*join->inputs.back(), KeysIn(*join, rows));
      continue;
    }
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
  const Recompute recompute(view, plan, sink, executor);
  return executor.is_spread() ? recompute.RunOnCluster(partitions, share)
                              : recompute.RunHere(partitions, share);
}

}  // namespace freshet::view
