#include "view/delta/workspace.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"

namespace freshet::view {
namespace {

using plan::NodePtr;

// Some batch of a feed. Its Scan has the feed's columns, then the weight unless that is always 1.
struct FeedSource : plan::Source {
  Feed feed;
  scan::Batch batch;
};

const FeedSource* FeedOf(const plan::Node& node) {
  const auto* scan = node.As<plan::Scan>();
  return scan ? dynamic_cast<const FeedSource*>(scan->source.get()) : nullptr;
}

NodePtr MakeLeaf(const Feed& feed, const scan::Batch& batch, std::vector<plan::Column> columns) {
  auto source = std::make_shared<FeedSource>();
  source->feed = feed;
  source->batch = batch;
  return plan::MakeNode(plan::Scan{std::move(source)}, {}, std::move(columns));
}

// The feed that the rows are, if they are nothing else.
const Feed* AsFeed(const Rows& rows, std::span<const plan::Column> columns) {
  const FeedSource* source = FeedOf(*rows.node);
  if (!source || plan::IdsOf(columns) != plan::IdsOf(source->feed.columns)) return nullptr;
  const bool has_weights = rows.node->columns.size() > source->feed.columns.size();
  const bool keeps_them =
      has_weights ? rows.weight->kind == plan::ExprKind::kColumn : rows.AreOnes();
  return keeps_them ? &source->feed : nullptr;
}

std::string Print(const plan::Node& tree, scan::Reader& reader) {
  return plan::PrintQuery(tree, [&](const plan::Node& leaf) {
    const FeedSource& source = *FeedOf(leaf);
    std::string rows = source.feed.read(reader, source.batch);
    if (leaf.columns.size() == source.feed.columns.size()) return rows;
    return Format("SELECT *, weight AS {} FROM ({})", plan::ColumnName(leaf.columns.back().id),
                  rows);
  });
}

std::string PrintWeighted(const Rows& rows, scan::Reader& reader) {
  return Format("SELECT *, {} AS weight FROM ({})", plan::PrintExpr(rows.weight),
                Print(*rows.node, reader));
}

int64_t RowsRead(const plan::Node& tree) {
  int64_t rows = 0;
  plan::VisitNodes(tree, [&](const plan::Node& node) {
    if (const FeedSource* source = FeedOf(node)) rows += source->batch.Rows();
  });
  return rows;
}

// Trees whose rows add up to those of this one, or none if there is no way to split it.
std::vector<NodePtr> Split(const plan::Node& tree) {
  std::vector<NodePtr> parts;
  if (const FeedSource* source = FeedOf(tree)) {
    for (const scan::Batch& half : source->batch.Split()) {
      parts.push_back(MakeLeaf(source->feed, half, tree.columns));
    }
    return parts;
  }
  const auto* join = tree.As<plan::Join>();
  if (tree.As<plan::SetOperation>() && tree.inputs.size() > 1) {
    for (const NodePtr& input : tree.inputs) parts.push_back(plan::WithInputs(tree, {input}));
    return parts;
  }
  if (tree.inputs.empty() || tree.As<plan::Aggregate>() ||
      (join && join->kind == plan::JoinKind::kFull)) {
    return parts;
  }
  const size_t side = join && join->kind == plan::JoinKind::kInner &&
                      RowsRead(*tree.inputs[1]) > RowsRead(*tree.inputs[0]);
  for (const NodePtr& part : Split(*tree.inputs[side])) {
    std::vector<NodePtr> inputs = tree.inputs;
    inputs[side] = part;
    parts.push_back(plan::WithInputs(tree, std::move(inputs)));
  }
  return parts;
}

work::Piece StoringPiece(const Rows& rows, const Spool& spool, int64_t large_rows) {
  const auto unit = [rows, &spool] {
    scan::Reader reader;
    return spool.Write(reader.Finish(PrintWeighted(rows, reader)));
  };
  const auto split = [rows, &spool, large_rows] {
    std::vector<work::Piece> pieces;
    for (const NodePtr& part : Split(*rows.node)) {
      pieces.push_back(StoringPiece({part, rows.weight}, spool, large_rows));
    }
    return pieces;
  };
  return {unit, split, RowsRead(*rows.node) > large_rows};
}

// Work on more rows than this gets all threads.
int64_t LargeRows(const work::Executor& executor) { return executor.rows_per_unit() / 16; }

}  // namespace

Rows Workspace::Read(const Feed& feed) {
  if (feed.empty()) return {plan::MakeEmpty(feed.columns)};
  const scan::Batch all = scan::Batch::All(feed.inputs());
  std::vector<plan::Column> columns = feed.columns;
  if (all.OnlyAdds()) return {MakeLeaf(feed, all, std::move(columns))};
  const plan::ExprPtr weight = plan::MakeColumn(columns.emplace_back(maker_.Make(kBigInt)));
  return {MakeLeaf(feed, all, std::move(columns)), weight};
}

Rows Workspace::ReadWhole(const std::vector<plan::Column>& columns,
                          const std::function<std::string(scan::Reader&)>& select) {
  const auto read = [select](scan::Reader& reader, const scan::Batch&) { return select(reader); };
  return {MakeLeaf({.columns = columns, .read = read}, {}, columns)};
}

NodePtr Workspace::Pin(const NodePtr& tree, const plan::Node& pruner) {
  return plan::ReplaceNodes(tree, [&](const NodePtr& node) {
    if (!node->As<plan::Scan>() || FeedOf(*node)) return node;
    return Read(tables_.Current(pruner, *node)).node;
  });
}

Feed Workspace::Store(const Rows& rows, std::span<const plan::Column> columns) {
  if (const Feed* feed = AsFeed(rows, columns)) return *feed;
  const Spool spool(executor_, {columns.begin(), columns.end()});
  if (rows.empty()) return spool.Finish({});
  const Rows pinned{Pin(rows.node, *rows.node), rows.weight};
  return spool.Finish(executor_.Run({StoringPiece(pinned, spool, LargeRows(executor_))}));
}

Feed Workspace::Net(const Rows& rows, std::span<const plan::Column> columns) {
  if (const Feed* feed = AsFeed(rows, columns); feed && feed->is_net) return *feed;
  const Spool spool(executor_, {columns.begin(), columns.end()});
  if (rows.empty()) return spool.Finish({});
  const Rows pinned{Pin(rows.node, *rows.node), rows.weight};
  const auto name = [](const plan::Column& column) { return ", " + plan::ColumnName(column.id); };
  const std::string list = Join(columns, "", name);
  const auto net = [&](const table::Slice& slice) {
    scan::Reader reader;
    std::string weighted = PrintWeighted(pinned, reader);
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
  pieces.front().is_large = RowsRead(*pinned.node) > LargeRows(executor_);
  Feed feed = spool.Finish(executor_.Run(std::move(pieces)));
  feed.is_net = true;
  return feed;
}

Feed Workspace::Net(const Feed& feed) { return Net(Read(feed), feed.columns); }

Feed Workspace::Settle(const Rows& rows, std::span<const plan::Column> columns) {
  return rows.AreOnes() ? Store(rows, columns) : Net(rows, columns);
}

std::vector<Row> Workspace::Ask(const NodePtr& tree,
                                const std::function<std::string(const std::string&)>& select) {
  const NodePtr pinned = Pin(tree, *tree);
  const auto ask = [&] {
    scan::Reader reader;
    return work::Unit{reader.Finish(select(Print(*pinned, reader)))};
  };
  return executor_.Run({{.unit = ask, .is_large = RowsRead(*pinned) > LargeRows(executor_)}}).rows;
}

}  // namespace freshet::view
