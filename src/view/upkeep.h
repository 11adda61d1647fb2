#pragma once

#include <stop_token>
#include <string>

#include "catalog/builtin_catalog.h"
#include "table/partitions.h"
#include "table/retention.h"
#include "table/sink.h"
#include "work/executor.h"

// Keeps a view's own files few and its history short.
// REQUIRES: nothing else is writing to the view.
namespace freshet::view {

// Compacts the given partitions, or all for null, where they need it. Says what it did, or "".
std::string CompactView(catalog::BuiltinCatalog& catalog, int64_t id, const table::Sink& sink,
                        const table::PartitionSet* partitions, work::Executor& executor);

// Gives how many snapshots it expired.
size_t ExpireView(catalog::BuiltinCatalog& catalog, int64_t id, const table::Retention& retention,
                  const std::stop_token& stop);

// If the view's manifests are lost or damaged, so that nobody can read it, drops all its snapshots.
// The next refresh is then a first build.
void ResetIfUnreadable(catalog::BuiltinCatalog& catalog, int64_t id, const std::stop_token& stop);

// Removes the files that nothing needs any more.
void SweepView(catalog::BuiltinCatalog& catalog, int64_t id, const std::stop_token& stop);

}  // namespace freshet::view
