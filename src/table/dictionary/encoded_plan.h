#pragma once

#include <optional>

#include "plan/node.h"
#include "table/dictionary/dictionary.h"
#include "work/executor.h"

namespace freshet::table {

// Commits the unseen keys of each dict_encode in a tree that scan::PlanSnapshotQuery can run, and
// gives the tree to run instead, which the executor must outlive. There a dict_mapping that must
// find its key sees those keys too, and all else reads the versions that it did.
//
// See scan::Reader for `bad_record_notes`. REQUIRES: the thread holds no lease.
plan::NodePtr WithKeysEncoded(plan::NodePtr root, const Dictionaries& dictionaries,
                              work::Executor& executor, std::optional<int> bad_record_notes = {});

}  // namespace freshet::table
