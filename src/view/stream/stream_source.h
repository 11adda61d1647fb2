#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "plan/binder.h"
#include "scan/snapshot_query.h"
#include "table/stream/stream.h"

namespace freshet::view {

// What a stream is on: a Scan of a table, or a logical view's query.
struct StreamQuery {
  plan::BoundQuery bound;         // Every Scan is of an IcebergSource.
  table::SourceSnapshots tables;  // The versions that those read.
};

// What keeps the query's changes from following from those of its tables alone, such as "a join".
// Empty if nothing does.
std::string WhyCompared(const plan::Node& root);

// The net change of the query's rows, from the stream's position to the versions that the query
// reads. After the query's columns it has two that `*` leaves out, `_change_type` and
// `_change_order`. The second is -1 in a DELETE row, and else greater in a later commit's row.
struct StreamSource : scan::CustomSource {
  // Throws kUnsupported if the query has a column with one of those names.
  StreamSource(table::Stream at, StreamQuery until, std::stop_token token);

  int type_column() const { return std::ssize(columns) - 2; }
  int order_column() const { return std::ssize(columns) - 1; }

  std::string Read(scan::Reader& reader, const plan::Node& scan, int64_t& bytes) const override;

  table::Stream stream;
  StreamQuery query;
  std::stop_token stop;
};

void CheckStreamColumns(const plan::Node& root);

// Null unless the node is a Scan of a stream.
std::shared_ptr<const StreamSource> StreamOf(const plan::Node& node);

}  // namespace freshet::view
