#pragma once

#include <list>
#include <map>
#include <string>
#include <utility>

#include "statements/stream_writing.h"
#include "table/load/loads.h"
#include "table/write/transaction.h"

namespace freshet::statements {

// What a session holds from BEGIN until COMMIT. Destroying it rolls it back.
struct OpenTransaction {
  explicit OpenTransaction(table::Tables& tables) : changes(tables) {}

  table::Transaction changes;
  std::list<table::Load> loads;  // Their labels commit with it.
  // The versions up to which it reads streams, by the id of a stream and the name of its source.
  std::map<std::pair<int64_t, std::string>, catalog::TablePtr> stream_sources;
  ConsumedStreams consumed;
};

}  // namespace freshet::statements
