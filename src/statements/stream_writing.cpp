#include "statements/stream_writing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/definitions.h"
#include "plan/walk.h"
#include "view/stream/marks.h"
#include "view/stream/stream_source.h"

namespace freshet::statements {
namespace {

using plan::ExprPtr;
using plan::MakeCall;
using plan::MakeInteger;

// Empty if the query reads none.
std::string StreamNames(const plan::Node& query) {
  std::set<std::string> names;
  plan::VisitNodes(query, [&](const plan::Node& node) {
    if (const auto source = view::StreamOf(node)) names.insert(source->stream.Name());
  });
  return Join(names, " or ", std::identity());
}

using Scans = std::set<const plan::Node*>;

bool PassesDeletes(const plan::Node& node, size_t input) {
  if (const auto* join = node.As<plan::Join>()) {
    return join->kind == plan::JoinKind::kInner ||
           (join->kind != plan::JoinKind::kFull &&
            (input == 1) == (join->kind == plan::JoinKind::kRight));
  }
  const auto* sort = node.As<plan::Sort>();
  const auto* set = node.As<plan::SetOperation>();
  return node.As<plan::Filter>() || node.As<plan::Project>() ||
         (sort && !sort->limit && sort->offset == 0) ||
         (set && set->kind == plan::SetKind::kUnion && set->all);
}

// Finds the scans whose DELETE rows can reach the target, where no `written` value would tell them
// from the others. A condition on `_change_type` then only chooses which changes apply.
void FindUntold(const plan::Node& node, const std::set<plan::ColumnId>& written, Scans& untold) {
  if (const auto stream = view::StreamOf(node)) {
    const std::vector<int>& read = node.As<plan::Scan>()->source_columns;
    const auto type = std::ranges::find(read, stream->type_column());
    if (type == read.end() || !written.contains(node.columns[type - read.begin()].id))
      untold.insert(&node);
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!PassesDeletes(node, i)) continue;
    std::set<plan::ColumnId> used;
    for (const auto& [id, term] : plan::DefinitionsOf(node, *node.inputs[i])) {
      if (written.contains(id)) used.merge(plan::ColumnsUsed(term));
    }
    FindUntold(*node.inputs[i], used, untold);
  }
}

// A DELETE row that the query tells from the others is written like them, only earlier.
view::MarkedRows MarkScan(const plan::NodePtr& node, bool wants_order, const Scans& untold,
                          plan::ColumnMaker& maker) {
  const auto stream = view::StreamOf(*node);
  if (!stream) return {node};
  plan::Scan scan = *node->As<plan::Scan>();
  const bool looks = !untold.contains(node.get()) &&
                     std::ranges::contains(scan.source_columns, stream->type_column());
  if (looks && !wants_order) return {node};
  std::vector<plan::Column> columns = node->columns;
  const int index = wants_order ? stream->order_column() : stream->type_column();
  scan.source_columns.push_back(index);
  ExprPtr mark = plan::MakeColumn(columns.emplace_back(maker.Make(stream->columns[index].type)));
  if (looks) mark = MakeCall("greatest", {mark, MakeInteger(0)});
  if (!wants_order) {
    mark = MakeCall("case", {MakeCall("=", {mark, plan::MakeLiteral("DELETE", kVarchar)}),
                             MakeInteger(-1), MakeInteger(1)});
  }
  return {plan::MakeNode(std::move(scan), {}, std::move(columns)), mark, !looks};
}

// `obstacle` is why no DELETE row can be applied, or empty if one that reaches the root can.
view::MarkedRows Mark(const plan::NodePtr& root, plan::ColumnId& next_column_id, bool wants_order,
                      const std::string& obstacle, const Scans& untold = {}) {
  const std::string complaint = Format(
      "The stream {} has DELETE rows, which cannot be applied {}. Say what to do with them by "
      "their _change_type, as with WHERE _change_type = 'INSERT'",
      StreamNames(*root),
      obstacle.empty() ? "through an aggregate, a window, a subquery, a LIMIT or such a join"
                       : obstacle);
  plan::ColumnMaker maker(next_column_id);
  const auto mark_scan = [&](const auto& scan) {
    return MarkScan(scan, wants_order, untold, maker);
  };
  view::MarkedRows marked =
      view::MarkCarrier(maker, mark_scan, obstacle.empty(), complaint).CarryToRoot(root);
  next_column_id = maker.Make(kBigInt).id;
  return marked;
}

// Whether the value stems from a call such as uuid().
bool IsMadeUp(const ExprPtr& value, const plan::Node& root) {
  bool is_made_up = plan::IsVolatile(value);
  std::set<plan::ColumnId> used = plan::ColumnsUsed(value);
  plan::VisitNodes(root, [&](const plan::Node& node) {
    if (!node.As<plan::Project>()) return;
    for (const auto& [column, expr] : node.As<plan::Project>()->items) {
      if (!used.contains(column.id)) continue;
      is_made_up |= plan::IsVolatile(expr);
      used.merge(plan::ColumnsUsed(expr));
    }
  });
  return is_made_up;
}

std::string ObstacleToDeletes(const table::Feed& feed, const table::Rules& rules, bool overwrites) {
  if (!rules.IsKeyed()) return "to a table without a key";
  if (rules.model == table::KeyModel::kAggregate) return "to an AGGREGATE KEY table";
  if (overwrites) return "by INSERT OVERWRITE";
  for (const table::ColumnRules& column : rules.columns) {
    if (!std::ranges::contains(rules.key, column.field.id) || !column.generated.empty()) continue;
    const auto value = feed.values.find(column.field.id);
    if (value == feed.values.end() || IsMadeUp(value->second, *feed.root)) {
      return Format("without their value of the key column `{}`", column.field.name);
    }
  }
  return "";
}

}  // namespace

void ConsumedStreams::Add(const plan::Node& query) {
  plan::VisitNodes(query, [&](const plan::Node& node) {
    if (const auto source = view::StreamOf(node)) streams_[source->stream.version->id] = source;
  });
}

void ConsumedStreams::Add(const ConsumedStreams& others) { streams_.insert_range(others.streams_); }

table::CommitRider ConsumedStreams::MovingWith(const table::CommitRider& rider) const {
  if (streams_.empty()) return rider;
  std::vector<table::CommitRider> riders = {rider};
  riders.reserve(streams_.size() + 1);
  for (const auto& [id, source] : streams_) {
    riders.push_back(table::MoveStream(source->stream, source->query.tables));
  }
  return [riders = std::move(riders)](catalog::Transaction& transaction) {
    for (const table::CommitRider& each : riders) {
      if (each) each(transaction);
    }
  };
}

void RefuseStreams(const plan::Node& query, const std::string& target) {
  const std::string names = StreamNames(query);
  if (names.empty()) return;
  Fail(
      ErrorKind::kUnsupported,
      "Writing from the stream {} to {} is not supported, as the stream could not move in the same "
      "commit. Write to a table of {}",
      names, target, catalog::kDefaultCatalog);
}

void ApplyStreams(table::Feed& feed, const table::Rules& rules, bool overwrites) {
  if (StreamNames(*feed.root).empty()) return;
  const std::string obstacle = ObstacleToDeletes(feed, rules, overwrites);
  std::set<plan::ColumnId> written;
  for (const auto& [field, value] : feed.values) written.merge(plan::ColumnsUsed(value));
  Scans untold;
  if (obstacle.empty()) FindUntold(*feed.root, written, untold);
  const view::MarkedRows marked =
      Mark(feed.root, feed.next_column_id, rules.MergesAtCommit(), obstacle, untold);
  feed.root = marked.rows;
  if (rules.MergesAtCommit()) feed.sequence = marked.mark;
  if (marked.may_delete) feed.is_delete = MakeCall("<", {marked.mark, MakeInteger(0)});
}

plan::NodePtr RefusingDeleteRows(const plan::NodePtr& rows, plan::ColumnId& next_column_id) {
  if (StreamNames(*rows).empty()) return rows;
  return Mark(rows, next_column_id, /*wants_order=*/false, "as new values by UPDATE or MERGE").rows;
}

}  // namespace freshet::statements
