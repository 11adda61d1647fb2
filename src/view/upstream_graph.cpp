#include "view/upstream_graph.h"

#include <algorithm>
#include <utility>

#include "view/dependencies.h"
#include "view/properties.h"

namespace freshet::view {
namespace {

std::optional<catalog::TableEntry> FindEntry(catalog::BuiltinCatalog& catalog,
                                             const std::string& name) {
  if (!IsBuiltinName(name)) return std::nullopt;
  const catalog::TableName table = SplitName(name).second;
  return catalog.FindEntry(table.database, table.name);
}

}  // namespace

UpstreamGraph::UpstreamGraph(catalog::BuiltinCatalog& catalog, const View& root,
                             std::set<std::string> sources, const PinnedTables& pins, Inputs inputs)
    : catalog_(catalog),
      pins_(pins),
      inputs_(inputs),
      root_(BuiltinName(root.database, root.name)) {
  Add(root_, {.view = root, .inputs = std::move(sources)});
}

void UpstreamGraph::Add(const std::string& name, Node node) {
  const Options options = ReadOptions(node.view.definition.properties);
  std::erase_if(node.inputs, [&](const std::string& input) {
    return input == root_ || NamesTable(options.sources.excluded_from_refresh, input);
  });
  const Node& added = views_[name] = std::move(node);
  for (const std::string& input : added.inputs) Visit(input);
}

void UpstreamGraph::Visit(const std::string& name) {
  if (views_.contains(name)) return;
  catalog::TablePtr table;
  if (pins_.contains(name)) {
    table = pins_.at(name);
  } else if (const auto entry = FindEntry(catalog_, name);
             entry && entry->kind == catalog::TableKind::kMaterializedView) {
    table = catalog_.LoadTable(entry->id);
  }
  if (!table || table->kind != catalog::TableKind::kMaterializedView) return;

  Node node{{table->id, table->database, table->name, ParseDefinition(table->definition)},
            table,
            LoadPositions(*table->metadata)};
  for (const SourceState& source : node.positions.head.sources) node.inputs.insert(source.name);
  if (inputs_ == Inputs::kPastAndFuture || !node.positions.head.rebuild_reason.empty())
    node.inputs.merge(SourcesOf(catalog_, node.view.definition));
  Add(name, std::move(node));
  order_.push_back(name);
}

std::set<std::string> UpstreamGraph::Below(const std::string& from,
                                           const std::string& avoided) const {
  std::set<std::string> reached;
  for (std::vector<std::string> queue = {from}; !queue.empty();) {
    const auto view = views_.find(queue.back());
    queue.pop_back();
    if (view == views_.end() || view->first == avoided) continue;
    for (const std::string& input : view->second.inputs) {
      if (reached.insert(input).second) queue.push_back(input);
    }
  }
  return reached;
}

std::set<std::string> UpstreamGraph::Meetings(const std::string& from) const {
  std::set<std::string> meetings;
  const std::set<std::string> below = Below(from);
  for (const std::string& name : below) {
    if (views_.contains(name)) meetings.insert_range(views_.at(name).inputs);
  }
  for (const std::string& name : below) {
    if (!views_.contains(name)) continue;
    const std::set<std::string> around = Below(from, name);
    std::erase_if(meetings, [&](const std::string& other) { return !around.contains(other); });
  }
  return meetings;
}

std::set<std::string> UpstreamGraph::Between(const std::string& from) const {
  const std::set<std::string> meetings = Meetings(from);
  std::set<std::string> between = Below(from);
  std::erase_if(between, [&](const std::string& name) {
    return std::ranges::none_of(Below(name), [&](const auto& to) { return meetings.contains(to); });
  });
  return between;
}

std::set<std::string> SourcesOf(catalog::BuiltinCatalog& catalog, const Definition& definition) {
  std::set<std::string> names = ThroughLogicalViews(catalog, NamedBy(definition));
  std::erase_if(names, [&](const std::string& name) {
    const std::optional<catalog::TableEntry> entry = FindEntry(catalog, name);
    return entry && entry->kind == catalog::TableKind::kLogicalView;
  });
  return names;
}

}  // namespace freshet::view
