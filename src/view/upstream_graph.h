#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalogs.h"
#include "view/pins.h"
#include "view/position.h"
#include "view/views.h"

namespace freshet::view {

// The tables and materialized views that one view reads, at any depth, by "catalog.database.table".
// It looks through logical views, and leaves out what `excluded_refresh_tables` lists.
class UpstreamGraph {
 public:
  struct Node {
    View view;
    catalog::TablePtr table;  // Null for the root.
    Positions positions;
    std::set<std::string> inputs;
    std::set<std::string> uneven_inputs;  // Those of which it holds rows of an uneven version.
    bool is_uneven = true;                // See Position::uneven. Assumed until it is known.
  };

  // A view's inputs are what it read last, which a logical view may have changed since. The second
  // choice adds what it would read now.
  enum class Inputs { kPast, kPastAndFuture };

  // `sources` are the tables that the root reads.
  UpstreamGraph(catalog::Catalogs& catalogs, const View& root, std::set<std::string> sources,
                const PinnedTables& pins, Inputs inputs);

  const std::string& root() const { return root_; }
  const std::map<std::string, Node>& views() const { return views_; }  // The root included.
  const std::vector<std::string>& order() const { return order_; }     // Readers last. No root.

  // All that `from` reads, other than by way of the view `avoided`.
  std::set<std::string> Below(const std::string& from, const std::string& avoided = {}) const;

  // All that `from` reaches twice, and all below that.
  std::set<std::string> Shared(const std::string& from) const;

  // The sources of which `from` could combine two states: its crossings, the inputs of each shared
  // view whose partitions may be at different positions, and each shared view that was uneven when
  // another read it.
  std::set<std::string> Meetings(const std::string& from) const;

  // The views on the paths from `from` to its meetings.
  std::set<std::string> Between(const std::string& from) const;

 private:
  void Add(const std::string& name, Node node);
  void Visit(const std::string& name);

  // REQUIRES: the node's inputs have been visited.
  void FindUnevenness(Node& node) const;
  bool HoldsUneven(const Position& position, const std::string& input) const;

  // What `from` reaches along two paths that have no view in common. Paths that meet earlier, or
  // part later, are the concern of the view that they share.
  std::set<std::string> Crossings(const std::string& from) const;

  // The inputs that the query of `from` reads more than once.
  std::set<std::string> Repeated(const std::string& from) const;

  bool MayLag(const std::string& name) const;

  catalog::Catalogs& catalogs_;
  catalog::BuiltinCatalog& catalog_;
  const PinnedTables pins_;
  const Inputs inputs_;
  const std::string root_;
  std::map<std::string, Node> views_;
  std::vector<std::string> order_;
};

// The tables and materialized views that the definition reads now.
std::set<std::string> SourcesOf(catalog::BuiltinCatalog& catalog, const Definition& definition);

}  // namespace freshet::view
