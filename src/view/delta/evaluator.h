#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "plan/environment.h"
#include "view/delta/workspace.h"

namespace freshet::view {

// Gives the operators between two stages, which keep no state, their change and their present rows.
// An old state is never read: it is the present less the change. Each rule has a file of its own,
// and calls back here for its inputs.
class Evaluator {
 public:
  // `before` and `now` differ only in their clocks.
  Evaluator(Workspace& workspace, plan::Environment before, plan::Environment now)
      : workspace_(workspace), before_(std::move(before)), now_(std::move(now)) {}

  Workspace& workspace() { return workspace_; }
  const plan::Environment& before() const { return before_; }
  const plan::Environment& now() const { return now_; }

  // For rules. Each result has the node's columns, under their ids, and may have others.

  Rows Change(const plan::NodePtr& node);
  const Feed& NetChange(const plan::NodePtr& node);  // Run once, however often it is asked for.
  Rows Present(const plan::NodePtr& node);

  // For stages. Each result has exactly the node's columns. Where the node only filters and
  // projects a table, nothing is run: the feed reads that table's files.

  Feed ChangeFeed(const plan::NodePtr& node);
  Feed PresentFeed(const plan::NodePtr& node);

  // PresentFeed for rows that no change has brought in, so that their keys may have no ids yet.
  Feed BuildFeed(const plan::NodePtr& node);

  // The present rows, all of weight 1, whose `key` is among `keys`: a feed with one column for each
  // part of it, in which weights and repeats do not count. NULL equals NULL here. The keys prune
  // the files that are read. `what` names the operator, in case this amounts to reading everything.
  Feed RowsWithKeys(const plan::NodePtr& node, std::span<const plan::ExprPtr> key, const Feed& keys,
                    const std::string& what);

  // Drops the changes that have been run, with their temporary files.
  void ForgetChanges();

  // Whether so many rows are most of what the node's Scans hold, and enough to be worth a remark.
  bool IsMostOf(int64_t rows, const plan::Node& node);

  // Says, if the node reads a source, that all its rows were worked through, and why.
  void NoteWholeRead(const plan::Node& node, const std::string& because);
  const std::set<std::string>& whole_reads() const { return whole_reads_; }

 private:
  const Rows& EncodedChange(const plan::Node& join);

  Workspace& workspace_;
  const plan::Environment before_, now_;
  std::map<const plan::Node*, Feed> net_changes_;
  std::map<const plan::Node*, Rows> encoded_changes_;
  std::set<std::string> whole_reads_;
};

}  // namespace freshet::view
