#include "view/upstream_graph.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "plan/walk.h"
#include "view/binding.h"
#include "view/compiled_view.h"
#include "view/dependencies.h"
#include "view/lookout.h"
#include "view/properties.h"

namespace freshet::view {
namespace {

bool HaveSameState(const Position& a, const Position& b, const std::string& source) {
  const SourceState* first = a.FindSource(source);
  const SourceState* second = b.FindSource(source);
  return a.rebuild_reason.empty() && b.rebuild_reason.empty() && first && second &&
         *first == *second;
}

}  // namespace

UpstreamGraph::UpstreamGraph(catalog::Catalogs& catalogs, const View& root,
                             std::set<std::string> sources, const PinnedTables& pins, Inputs inputs)
    : catalogs_(catalogs),
      catalog_(catalogs.builtin()),
      pins_(pins),
      inputs_(inputs),
      root_(root.QualifiedName()) {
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
    const View view = ViewOf(*entry);
    table = view.IsInLake() ? catalogs_.Get(view.catalog)->LoadTable(view.database, view.name)
                            : catalog_.LoadTable(view.id);
  }
  if (!table || table->kind != catalog::TableKind::kMaterializedView) return;

  Node node{ViewOf(*table), table, LoadPositions(*table->metadata)};
  for (const SourceState& source : node.positions.head.sources) node.inputs.insert(source.name);
  if (inputs_ == Inputs::kPastAndFuture || !node.positions.head.rebuild_reason.empty())
    node.inputs.merge(SourcesOf(catalog_, node.view.definition));
  Add(name, std::move(node));
  FindUnevenness(views_.at(name));
  order_.push_back(name);
}

void UpstreamGraph::FindUnevenness(Node& node) const {
  const Position& head = node.positions.head;
  bool lags = false;
  for (const std::string& input : node.inputs) {
    if (HoldsUneven(head, input)) node.uneven_inputs.insert(input);
    for (const Lagging& group : node.positions.lagging) {
      if (HoldsUneven(group.position, input)) node.uneven_inputs.insert(input);
      lags |= !HaveSameState(head, group.position, input);
    }
  }
  node.is_uneven = lags || !node.uneven_inputs.empty();
}

bool UpstreamGraph::HoldsUneven(const Position& position, const std::string& input) const {
  if (!position.uneven.contains(input)) return false;
  // The input may have caught up without changing a row. A plan cannot count on that, as the input
  // may move on before it is pinned.
  if (inputs_ == Inputs::kPastAndFuture || !views_.contains(input)) return true;
  const Node& latest = views_.at(input);
  const SourceState* read = position.FindSource(input);
  return latest.is_uneven || !read ||
         !HaveSameRows(*latest.table, *read,
                       StateOf({latest.table, latest.view.definition.time_zone}));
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

std::set<std::string> UpstreamGraph::Crossings(const std::string& from) const {
  std::set<std::string> crossings;
  const std::set<std::string> below = Below(from);
  for (const std::string& name : below) {
    if (views_.contains(name)) crossings.insert_range(views_.at(name).inputs);
  }
  for (const std::string& name : below) {
    if (!views_.contains(name)) continue;
    const std::set<std::string> around = Below(from, name);
    std::erase_if(crossings, [&](const std::string& other) { return !around.contains(other); });
  }
  return crossings;
}

std::set<std::string> UpstreamGraph::Repeated(const std::string& from) const {
  const Node& reader = views_.at(from);
  plan::NodePtr query;
  try {
    query = RebindView(catalogs_, reader.view.definition, NowMicros(), pins_).query.root;
  } catch (const Error&) {
    return {};  // The view's own refresh reports it.
  }
  std::set<std::string> seen, repeated;
  plan::VisitNodes(*query, [&](const plan::Node& node) {
    const auto* scan = node.As<plan::Scan>();
    if (!scan) return;
    const std::string name = dynamic_cast<const scan::IcebergSource&>(*scan->source).FullName();
    if (!seen.insert(name).second && reader.inputs.contains(name)) repeated.insert(name);
  });
  return repeated;
}

bool UpstreamGraph::MayLag(const std::string& name) const {
  if (!views_.contains(name)) return false;
  const Node& node = views_.at(name);
  return !node.positions.lagging.empty() ||
         (inputs_ == Inputs::kPastAndFuture &&
          ReadOptions(node.view.definition.properties).partitions.newest_refreshed > 0);
}

std::set<std::string> UpstreamGraph::Shared(const std::string& from) const {
  std::set<std::string> tops = Repeated(from), shared;
  tops.merge(Crossings(from));
  for (const std::string& name : tops) shared.merge(Below(name));
  shared.merge(tops);
  return shared;
}

std::set<std::string> UpstreamGraph::Meetings(const std::string& from) const {
  std::set<std::string> meetings = Crossings(from), lagging, copied;
  for (const std::string& name : Below(from)) {
    if (MayLag(name)) lagging.insert(name);
    if (views_.contains(name)) copied.insert_range(views_.at(name).uneven_inputs);
  }
  if (lagging.empty() && copied.empty()) return meetings;
  for (const std::string& name : Shared(from)) {
    if (lagging.contains(name)) meetings.insert_range(views_.at(name).inputs);
    if (copied.contains(name)) meetings.insert(name);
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
