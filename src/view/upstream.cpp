#include "view/upstream.h"

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "view/compiled_view.h"
#include "view/dependencies.h"
#include "view/dictionaries.h"
#include "view/lookout.h"
#include "view/upstream_graph.h"

namespace freshet::view {
namespace {

// One state of a source that some rows on their way into the view stem from.
struct Reading {
  std::string who;                   // Such as "shop.daily reflects".
  std::optional<SourceState> state;  // Nothing if it is not known.
  bool is_dictionary = false;        // See Position::dictionaries.
};

// Null if the table cannot be loaded.
catalog::TablePtr TryLoad(catalog::Catalogs& catalogs, const std::string& name) {
  const auto [catalog, table] = SplitName(name);
  try {
    return catalogs.Get(catalog)->LoadTable(table.database, table.name);
  } catch (const Error&) {
    return nullptr;
  }
}

std::string NameOf(const UpstreamGraph::Node& node) {
  const bool is_active = node.view.definition.inactive_reason.empty();
  return node.view.FullName() + (is_active ? "" : " (which is inactive)");
}

void AddReadings(const UpstreamGraph::Node& node, const std::string& source,
                 std::vector<Reading>& readings) {
  const std::string name = NameOf(node);
  const auto add = [&](const Position& position, const std::string& who) {
    const SourceState* state = position.FindSource(source);
    const bool is_known = state && position.rebuild_reason.empty();
    readings.push_back({who + " reflects", is_known ? std::optional(*state) : std::nullopt,
                        position.dictionaries.contains(source)});
  };
  add(node.positions.head, name);
  for (const Lagging& group : node.positions.lagging) add(group.position, "a part of " + name);
}

std::string Describe(const Reading& reading) {
  if (!reading.state) return reading.who + " no known state";
  if (!reading.state->snapshot_id) return reading.who + " the empty table";
  return Format("{} snapshot {}", reading.who, *reading.state->snapshot_id);
}

// Whether rows that stem from the one state are just as right for the other.
bool HoldsFor(const catalog::Table& table, const Reading& reading, const SourceState& other) {
  return (reading.is_dictionary ? HasOnlyGrown : HaveSameRows)(table, *reading.state, other);
}

void RequireAgreement(catalog::Catalogs& catalogs, const std::string& source,
                      catalog::TablePtr table, std::vector<Reading> readings) {
  // All are compared with one that admits no other state, if there is one.
  std::ranges::stable_sort(readings, {}, &Reading::is_dictionary);
  const Reading& first = readings.front();
  for (const Reading& other : readings | std::views::drop(1)) {
    if (first.state && other.state) {
      if (first.state == other.state) continue;
      if (!table) table = TryLoad(catalogs, source);
      if (table && (HoldsFor(*table, first, *other.state) || HoldsFor(*table, other, *first.state)))
        continue;
    }
    throw MixedStates(
        Format("its inputs disagree on {}: {}, but {}", source, Describe(first), Describe(other)));
  }
}

// Views may agree on a version of a shared view that was itself at odds.
void RequireEvenCopies(const UpstreamGraph& graph, const std::set<std::string>& between) {
  for (const std::string& reader : between) {
    const UpstreamGraph::Node& node = graph.views().at(reader);
    if (node.uneven_inputs.empty()) continue;
    for (const std::string& name : graph.Shared(graph.root())) {
      if (!node.uneven_inputs.contains(name)) continue;
      throw MixedStates(
          Format("{} read {} while its partitions, or those of a view below it, were at different "
                 "states",
                 NameOf(node), name));
    }
  }
}

std::set<std::string> EncodedBy(catalog::Catalogs& catalogs, const View& view) {
  try {
    return DictionaryUse(*RebindView(catalogs, view.definition, NowMicros()).query.root).encoded;
  } catch (const Error&) {
    return {};  // The view's own refresh reports it.
  }
}

}  // namespace

std::set<std::string> RequireOneState(catalog::Catalogs& catalogs, const View& view,
                                      const BoundView& bound, const PinnedTables& pins) {
  const auto is_view = [](const auto& source) {
    return source->table->kind == catalog::TableKind::kMaterializedView;
  };
  if (std::ranges::none_of(bound.sources, is_view)) return {};
  PinnedTables versions = pins;
  std::set<std::string> names;
  for (const auto& source : bound.sources) {
    versions[source->FullName()] = source->table;
    names.insert(source->FullName());
  }
  const UpstreamGraph graph(catalogs, view, names, versions, UpstreamGraph::Inputs::kPast);
  const std::set<std::string> between = graph.Between(graph.root());
  std::set<std::string> watched = graph.Meetings(graph.root());
  watched.insert_range(between);
  const std::set<std::string> dictionaries = DictionaryUse(*bound.query.root).only_looked_up;

  for (const std::string& name : watched) {
    // The positions of a view in between tell of its readers only if they have read this version.
    catalog::TablePtr table = versions.contains(name) ? versions.at(name) : nullptr;
    if (between.contains(name)) table = graph.views().at(name).table;
    std::vector<Reading> readings;
    if (between.contains(name) || graph.views().at(graph.root()).inputs.contains(name)) {
      readings.push_back({"the latest is", StateOf({table, view.definition.time_zone}),
                          dictionaries.contains(name)});
    }
    for (const std::string& reader : between) {
      const UpstreamGraph::Node& node = graph.views().at(reader);
      if (node.inputs.contains(name)) AddReadings(node, name, readings);
    }
    RequireAgreement(catalogs, name, table, std::move(readings));
  }
  RequireEvenCopies(graph, between);

  std::set<std::string> uneven = graph.views().at(graph.root()).inputs;
  std::erase_if(uneven, [&](const std::string& name) {
    return !graph.views().contains(name) || !graph.views().at(name).is_uneven;
  });
  return uneven;
}

UpstreamPlan PlanUpstream(catalog::Catalogs& catalogs, const View& view, bool cascades) {
  catalog::BuiltinCatalog& catalog = catalogs.builtin();
  // The view's own refresh reports a loop.
  if (ThroughAllViews(catalog, NamedBy(view.definition)).contains(view.QualifiedName())) return {};
  const UpstreamGraph graph(catalogs, view, SourcesOf(catalog, view.definition), {},
                            UpstreamGraph::Inputs::kPastAndFuture);
  // A view that is refreshed needs its own inputs to agree.
  std::set<std::string> must_agree = graph.Between(graph.root());
  for (const std::string& name : graph.order() | std::views::reverse) {
    if (cascades || must_agree.contains(name)) must_agree.merge(graph.Between(name));
  }

  // A view must see the keys that those before it add.
  std::set<std::string> tables = graph.Below(graph.root());
  for (const auto& [name, node] : graph.views()) {
    for (const std::string& dictionary : EncodedBy(catalogs, node.view)) tables.erase(dictionary);
  }
  UpstreamPlan plan{.tables = {std::from_range, tables}};
  for (const std::string& name : graph.order()) {
    const View& upstream = graph.views().at(name).view;
    if (cascades || (must_agree.contains(name) && upstream.definition.inactive_reason.empty()))
      plan.views.push_back({upstream, must_agree.contains(name)});
  }
  return plan;
}

PinnedTables PinTables(catalog::Catalogs& catalogs, std::span<const std::string> names) {
  PinnedTables pins;
  std::vector<catalog::TableName> builtin;
  for (const std::string& name : names) {
    const catalog::TablePtr table = TryLoad(catalogs, name);
    if (!table) continue;
    pins[name] = table;
    if (IsBuiltinName(name)) builtin.push_back({table->database, table->name});
  }
  for (const catalog::TablePtr& table : catalogs.builtin().LoadTables(builtin))
    pins[BuiltinName(table->database, table->name)] = table;
  return pins;
}

bool IsAnyOutdated(catalog::Catalogs& catalogs, const PinnedTables& pins) {
  return std::ranges::any_of(pins, [&](const auto& pin) {
    const catalog::TablePtr latest =
        IsBuiltinName(pin.first) ? nullptr : TryLoad(catalogs, pin.first);
    return latest && latest->metadata_location != pin.second->metadata_location;
  });
}

}  // namespace freshet::view
