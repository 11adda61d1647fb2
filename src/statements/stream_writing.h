#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "table/definition/rules.h"
#include "table/write/staging.h"
#include "table/write/tables.h"

namespace freshet::view {
struct StreamSource;
}

// Writing from streams.
namespace freshet::statements {

// The streams that one commit consumes.
class ConsumedStreams {
 public:
  void Add(const plan::Node& query);  // Each that it reads.
  void Add(const ConsumedStreams& others);
  bool empty() const { return streams_.empty(); }

  // `rider`, which may be empty, and the move of each stream to the end of what was read.
  table::CommitRider MovingWith(const table::CommitRider& rider) const;

 private:
  std::map<int64_t, std::shared_ptr<const view::StreamSource>> streams_;  // By id.
};

// Throws kUnsupported if the query reads a stream. `target` is such as "FILES()".
void RefuseStreams(const plan::Node& query, const std::string& target);

// Makes the rows of the feed's streams take effect in the order of their commits, deletes first.
// A DELETE row deletes its key if it can, unless a written value stems from `_change_type`. One
// that cannot fails the statement, unless the query looks at that column.
void ApplyStreams(table::Feed& feed, const table::Rules& rules, bool overwrites = false);

// The same rows, but a DELETE row whose `_change_type` is not looked at fails the query.
plan::NodePtr RefusingDeleteRows(const plan::NodePtr& rows, plan::ColumnId& next_column_id);

}  // namespace freshet::statements
