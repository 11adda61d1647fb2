#pragma once

#include <functional>
#include <string>

#include "plan/rewrite/builder.h"

// Carries a *mark* from the scans of changes up to the root of a query, which need not select it.
// It is a BIGINT, negative in a row that stands for a deletion, and greater in a later row.
namespace freshet::view {

struct MarkedRows {
  plan::NodePtr rows;  // Has the columns that the node had, and perhaps more.
  plan::ExprPtr mark;  // Over those. Null if no row has one.
  bool may_delete = false;
};

class MarkCarrier {
 public:
  using ScanMarker = std::function<MarkedRows(const plan::NodePtr& scan)>;

  // Filters, projections and the like make a deletion of a deletion. One that reaches any other
  // operator fails the query with `complaint`, as does one that reaches the root unless
  // `keeps_deletes`.
  MarkCarrier(plan::ColumnMaker& maker, ScanMarker mark_scan, bool keeps_deletes,
              std::string complaint = {})
      : maker_(maker),
        mark_scan_(std::move(mark_scan)),
        keeps_deletes_(keeps_deletes),
        complaint_(std::move(complaint)) {}

  MarkedRows CarryToRoot(const plan::NodePtr& root);

 private:
  MarkedRows Carry(const plan::NodePtr& node);
  MarkedRows ThroughJoin(const plan::Node& node, plan::Join join);
  MarkedRows ThroughUnion(const plan::Node& node);
  MarkedRows ThroughOneInput(const plan::Node& node, plan::Operator op);
  MarkedRows RefusingDeletes(MarkedRows marked);
  plan::NodePtr Unmarked(const plan::NodePtr& node);
  plan::ExprPtr InSubqueries(const plan::ExprPtr& expr);

  plan::ColumnMaker& maker_;
  const ScanMarker mark_scan_;
  const bool keeps_deletes_;
  const std::string complaint_;
};

}  // namespace freshet::view
