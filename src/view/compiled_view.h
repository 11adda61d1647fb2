#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/filter.h"
#include "view/binding.h"
#include "view/delta/delta_plan.h"
#include "view/position.h"
#include "view/properties.h"
#include "view/schema.h"
#include "view/views.h"
#include "work/unit.h"

namespace freshet::view {

SourceState StateOf(const scan::IcebergSource& source);

// One mention of a source in the query.
struct ViewScan {
  plan::NodePtr node;
  const scan::IcebergSource* source = nullptr;
  iceberg::Filter filter;  // What the query itself prunes by.
  std::string condition;   // The part of WHERE that needs only this scan, as SQL.

  // The view's partition columns in terms of this scan's, if its rows decide them. A change to a
  // scan without a key may touch any partition.
  std::optional<std::vector<plan::ExprPtr>> key;
};

// A view's query, bound to one version of each source and analysed for refreshing. Immutable.
struct CompiledView {
  // Throws BrokenView if the view's schema cannot follow its query.
  CompiledView(View described, std::shared_ptr<const iceberg::TableMetadata> metadata,
               BoundView query);

  // Throws if the properties ask for what this query does not allow, such as INCREMENTAL without a
  // delta plan.
  void CheckOptions() const;

  bool AppliesDeltas() const;
  std::string WhyNoDeltas() const;  // REQUIRES: it applies none.

  // What the view's own files hold beside its columns.
  std::span<const iceberg::Field> HiddenFields() const;

  // If so, the whole view has to be rewritten in one commit.
  bool ReplacesColumns() const { return schema_change && schema_change->replaces_columns; }

  // The scan's key as the view's partition tuple.
  std::vector<work::Term> PartitionTerms(const ViewScan& scan) const;

  // Whatever decides stored rows and state, other than the query's text and the sources' rows.
  std::string Signature() const;

  // The position of whatever is computed from the sources as they are bound.
  Position CurrentPosition() const;

  plan::Environment EnvironmentAt(int64_t clock) const;

  View view;
  Options options;
  // The view as the refresh found it, but with the schema that it is to commit.
  std::shared_ptr<const iceberg::TableMetadata> table;
  std::optional<SchemaChange> schema_change;
  BoundView bound;
  std::vector<ViewScan> scans;  // Of the delta plan if there is one, else of the bound query.

  // The view is refreshed as one partition, the empty tuple, and every scan has the empty key. So
  // it is when unpartitioned, and when its partition key does not reach every stateful operator.
  bool single_position = true;

  std::shared_ptr<const DeltaPlan> delta;  // Null if there is none.
  std::string no_delta_because;            // What in the query or its properties rules one out.

  // Of a lake view only: the last stage's hidden fields, then the row's hash.
  std::vector<iceberg::Field> state_columns;
};

}  // namespace freshet::view
