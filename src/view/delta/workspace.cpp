#include "view/delta/workspace.h"

#include "base/format.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "table/spread/leaves.h"
#include "table/spread/spread.h"

namespace freshet::view {
namespace {

using plan::NodePtr;

// Its columns are the feed's, then the weight unless that is always 1.
NodePtr MakeLeaf(const Feed& whole, std::vector<plan::Column> columns) {
  const auto feed = std::make_shared<const Feed>(whole);
  const std::string weight =
      columns.size() > feed->columns.size() ? plan::ColumnName(columns.back().id) : "";
  const auto read = [feed, weight](scan::Reader& reader, const scan::Batch& batch) {
    std::string rows = feed->read(reader, batch);
    return weight.empty() ? rows : Format("SELECT *, weight AS {} FROM ({})", weight, rows);
  };
  return table::FileScan(std::move(columns), scan::Batch::All(feed->inputs()), read, feed);
}

// The feed that the rows are, if they are nothing else.
const Feed* AsFeed(const Rows& rows, std::span<const plan::Column> columns) {
  const table::FileSource* source = table::FileSourceOf(*rows.node);
  const auto* feed = source ? static_cast<const Feed*>(source->tag.get()) : nullptr;
  if (!feed || plan::IdsOf(columns) != plan::IdsOf(feed->columns)) return nullptr;
  const bool has_weights = rows.node->columns.size() > feed->columns.size();
  const bool keeps_them =
      has_weights ? rows.weight->kind == plan::ExprKind::kColumn : rows.AreOnes();
  return keeps_them ? feed : nullptr;
}

Feed NoRows(std::span<const plan::Column> columns, const work::Executor& executor) {
  return Spool(executor, {columns.begin(), columns.end()}).Finish({});
}

// Work on so many rows gets all threads, or several workers.
bool IsLarge(const plan::Node& tree, const work::Executor& executor) {
  return table::RowsRead(tree) > executor.rows_per_unit() / 16;
}

}  // namespace

Rows Workspace::Read(const Feed& feed) {
  if (feed.empty()) return {plan::MakeEmpty(feed.columns)};
  std::vector<plan::Column> columns = feed.columns;
  if (scan::Batch::All(feed.inputs()).OnlyAdds()) return {MakeLeaf(feed, std::move(columns))};
  const plan::ExprPtr weight = plan::MakeColumn(columns.emplace_back(maker_.Make(kBigInt)));
  return {MakeLeaf(feed, std::move(columns)), weight};
}

NodePtr Workspace::Pin(const NodePtr& tree, const plan::Node& pruner) {
  return plan::ReplaceNodes(tree, [&](const NodePtr& node) {
    if (!node->As<plan::Scan>() || table::IsLeaf(*node)) return node;
    return Read(tables_.Current(pruner, *node)).node;
  });
}

Feed Workspace::Store(const Rows& rows, std::span<const plan::Column> columns) {
  if (const Feed* feed = AsFeed(rows, columns)) return *feed;
  if (rows.empty()) return NoRows(columns, executor_);
  return SpoolTree(Pin(rows.node, *rows.node), rows.weight, columns, executor_);
}

Feed Workspace::Net(const Rows& rows, std::span<const plan::Column> columns) {
  if (const Feed* feed = AsFeed(rows, columns); feed && feed->is_net) return *feed;
  if (rows.empty()) return NoRows(columns, executor_);
  const Rows pinned{Pin(rows.node, *rows.node), rows.weight};
  Feed feed = executor_.is_spread() ? NetOnCluster(pinned, columns) : NetInSlices(pinned, columns);
  feed.is_net = true;
  return feed;
}

// One unit, unless it runs out of memory. Each half then runs the tree again.
Feed Workspace::NetInSlices(const Rows& pinned, std::span<const plan::Column> columns) {
  const Spool spool(executor_, {columns.begin(), columns.end()});
  const auto name = [](const plan::Column& column) { return ", " + plan::ColumnName(column.id); };
  const std::string list = Join(columns, "", name);
  const auto net = [&](const table::Slice& slice) {
    scan::Reader reader;
    std::string weighted =
        Format("SELECT *, {} AS weight FROM ({})", plan::PrintExpr(pinned.weight),
               table::PrintTree(reader, *pinned.node));
    if (slice != table::Slice()) {
      weighted = slice.Restrict(
          Format("SELECT *, freshet_fingerprint(0, true{}).hi AS hi FROM ({})", list, weighted));
    }
    return spool.Write(reader.Finish(
        Format("SELECT * FROM (SELECT freshet_sum(1, weight) AS weight{} FROM ({}) GROUP BY ALL) "
               "WHERE weight <> 0",
               list, weighted)));
  };
  std::vector<work::Piece> pieces = table::PiecesOf({table::Slice()}, net);
  pieces.front().is_large = IsLarge(*pinned.node, executor_);
  return spool.Finish(executor_.Run(std::move(pieces)));
}

// As an aggregate like any other, which each unit applies to its own rows before they are
// exchanged.
Feed Workspace::NetOnCluster(const Rows& pinned, std::span<const plan::Column> columns) {
  const plan::AggregateCall sum =
      plan::MakeAggregate("sum", {pinned.weight}, maker_.Make(kBigInt).id);
  const plan::ExprPtr weight = plan::MakeColumn(sum.column);
  const NodePtr groups = plan::MakeAggregation(pinned.node, {plan::PassOn(columns), {sum}});
  return SpoolTree(plan::Where(groups, plan::MakeCall("!=", {weight, plan::MakeInteger(0)})),
                   weight, columns, executor_);
}

Feed Workspace::Net(const Feed& feed) { return Net(Read(feed), feed.columns); }

Feed Workspace::Settle(const Rows& rows, std::span<const plan::Column> columns) {
  return rows.AreOnes() ? Store(rows, columns) : Net(rows, columns);
}

bool Workspace::HasRows(const Feed& feed) {
  if (feed.empty()) return false;
  const auto first = [](const std::string& rows) {
    return Format("SELECT 1 AS found FROM ({}) LIMIT 1", rows);
  };
  const NodePtr leaf = Read(feed).node;
  return !(AsksInParts(*leaf) ? AskInParts(leaf, first, first) : Ask(leaf, first)).empty();
}

std::vector<Row> Workspace::Ask(const NodePtr& tree, const Select& select) {
  const NodePtr pinned = Pin(tree, *tree);
  const auto ask = [&] {
    scan::Reader reader;
    return work::Unit{reader.Finish(select(table::PrintTree(reader, *pinned)))};
  };
  return executor_.Run({{.unit = ask, .is_large = IsLarge(*pinned, executor_)}}).rows;
}

bool Workspace::AsksInParts(const plan::Node& tree) const {
  return executor_.is_spread() && (executor_.spreads_everything() || IsLarge(tree, executor_));
}

std::vector<Row> Workspace::AskInParts(const NodePtr& tree, const Select& of_part,
                                       const Select& of_all) {
  const NodePtr pinned = Pin(tree, *tree);
  table::Exchange answers(executor_);
  const auto answer = [&](engine::Query rows) {
    rows.select = Format("SELECT *, 0::BIGINT AS hi FROM ({})", of_part(rows.select));
    return answers.Write(std::move(rows));
  };
  answers.Finish(executor_.Run(table::Spread(pinned, executor_, answer)));
  answers = answers.BySlices(1, executor_);
  const auto combine = [&] { return work::Unit{{.select = of_all(answers.Select())}}; };
  return executor_.Run({{.unit = combine}}).rows;
}

}  // namespace freshet::view
