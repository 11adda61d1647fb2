// Works in rounds. Each takes one dictionary's joins whose keys need no other encoding, runs their
// left inputs for just the keys, and puts the pairs that it found in place of their Scans.

#include "table/dictionary/encoded_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/profile.h"
#include "base/strings.h"
#include "plan/dictionaries.h"
#include "plan/printer.h"
#include "plan/rewrite/builder.h"
#include "plan/unused_columns.h"
#include "plan/walk.h"
#include "scan/sources.h"
#include "table/dictionary/encoding.h"
#include "table/dml/spool.h"
#include "table/spread/leaves.h"
#include "table/spread/placed_plan.h"

namespace freshet::table {
namespace {

using plan::NodePtr;

const catalog::Table& DictionaryOf(const plan::Node& join) {
  return *dynamic_cast<const scan::IcebergSource&>(*join.inputs[1]->As<plan::Scan>()->source).table;
}

// The strict look-ups of the dictionary read this version of it.
NodePtr WithVersion(const NodePtr& root, const catalog::TablePtr& version) {
  return plan::ReplaceNodes(root, [&](const NodePtr& node) {
    const auto* op = node->As<plan::Scan>();
    if (!op || op->lookup != plan::Lookup::kStrict) return node;
    const auto* old = dynamic_cast<const scan::IcebergSource*>(op->source.get());
    if (!old || old->table->id != version->id) return node;
    plan::Scan later = *op;
    later.source =
        std::make_shared<const scan::IcebergSource>(version, old->time_zone, old->fields);
    return plan::MakeNode(std::move(later), {}, node->columns);
  });
}

class Round {
 public:
  Round(NodePtr root, work::Executor& executor)
      : root_(std::move(root)), executor_(executor), maker_(std::max(FirstUnusedId(*root_), 1)) {
    const std::vector<const plan::Node*> all = EncodingJoins(*root_);
    std::ranges::copy_if(all, std::back_inserter(joins_), [&](const plan::Node* join) {
      return DictionaryOf(*join).id == DictionaryOf(*all.front()).id &&
             EncodingJoins(*join->inputs[0]).empty();
    });
  }

  NodePtr Run(Tables& tables, std::optional<int> bad_record_notes) {
    const catalog::Table& dictionary = DictionaryOf(*joins_.front());
    if (dictionary.metadata->file_location != dictionary.metadata_location) {
      Fail(ErrorKind::kUnsupported,
           "dict_encode commits its keys at once, so it cannot use {}.{}, which this transaction "
           "has changed",
           dictionary.database, dictionary.name);
    }
    const Exchange keys = GatherKeys(bad_record_notes);
    const std::vector<scan::Input> files = keys.AsInputs();
    const Encoding encoding(
        tables, dictionary,
        {.select = [&](scan::Reader&) { return keys.Select(); },
         .most_rows = keys.Rows(),
         .inputs = files,
         .read = [&](scan::Reader&, const scan::Batch& batch) { return keys.SelectInputs(batch); }},
        executor_);
    for (const plan::Node* join : joins_)
      replacements_[join->inputs[1].get()] = encoding.Leaf(*join->inputs[1]);
    const NodePtr replaced = ReplaceNodes(root_, [&](const NodePtr& node) {
      const auto replacement = replacements_.find(node.get());
      return replacement == replacements_.end() ? node : replacement->second;
    });
    return WithVersion(replaced, encoding.version());
  }

 private:
  NodePtr JustKeys(const plan::Node& join, const NodePtr& rows) {
    std::vector<plan::NamedExpr> items;
    for (plan::ExprPtr& key : KeysOf(join)) items.push_back(maker_.Name(std::move(key)));
    return DropUnusedColumns(MakeProject(rows, std::move(items)));
  }

  // If they could differ the next time, the query goes on from a copy of the rows that gave them.
  NodePtr KeysFor(const plan::Node& join) {
    const NodePtr& rows = join.inputs[0];
    if (NodePtr keys = JustKeys(join, rows); IsRepeatableTree(*keys)) return keys;
    const auto spool = std::make_shared<const Spool>(*rows, executor_);
    // The tree outlives this round, so its leaf must keep the files.
    const NodePtr copy = spool->Scan(rows->columns);
    FileSource source = *FileSourceOf(*copy);
    source.tag = spool;
    return JustKeys(join, replacements_[rows.get()] = WithSource(*copy, std::move(source)));
  }

  // The keys of all the joins, which are distinct within each file.
  Exchange GatherKeys(std::optional<int> bad_record_notes) {
    std::vector<NodePtr> inputs;
    inputs.reserve(joins_.size());
    for (const plan::Node* join : joins_) inputs.push_back(KeysFor(*join));
    std::vector<plan::Column> columns;
    std::vector<std::string> items;
    for (const plan::Column& key : inputs.front()->columns) {
      const plan::Column& column = columns.emplace_back(maker_.Make(key.type));
      items.push_back(Format("CAST({} AS {}) AS v{}", plan::ColumnName(column.id),
                             plan::PrintType(SpooledType(column.type)), items.size()));
    }
    const NodePtr all = MakeUnionAll(std::move(inputs), columns);
    const PlacedPlan placed(*all, executor_, bad_record_notes);
    Exchange keys(executor_);
    const auto write = [&](engine::Query query, int64_t /*first_place*/) {
      query.select = Format("SELECT DISTINCT {} FROM ({})", Join(items, ", "), query.select);
      return keys.Write(std::move(query));
    };
    keys.Finish(placed.Run(write));
    return keys;
  }

  const NodePtr root_;
  work::Executor& executor_;
  plan::ColumnMaker maker_;
  std::vector<const plan::Node*> joins_;
  std::map<const plan::Node*, NodePtr> replacements_;
};

}  // namespace

NodePtr WithKeysEncoded(NodePtr root, const Dictionaries& dictionaries, work::Executor& executor,
                        std::optional<int> bad_record_notes) {
  while (dictionaries.tables && dictionaries.may_add_keys && !EncodingJoins(*root).empty()) {
    const ProfileStep step("Encode keys");
    root = Round(root, executor).Run(*dictionaries.tables, bad_record_notes);
  }
  return root;
}

}  // namespace freshet::table
