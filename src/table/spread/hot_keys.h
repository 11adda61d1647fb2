#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "table/spread/rounds.h"

// A key is *hot* if its rows alone would fill much of a slice. Those of one side of a join are then
// dealt among several *salts* at random, and those of the other side are copied to each of them.
// Which keys are thought hot decides only how fast a join is, so a sample is enough.
namespace freshet::table {

struct KeySample {
  int64_t rows = 0;
  std::map<int64_t, int64_t> frequent;  // By hash, about how many rows have it.
};

// Runs a few of the flow's parts, and scales up what they hold.
KeySample SampleKeys(Rounds& rounds, const Flow& flow, const plan::ExprPtr& hash);

struct HotKeys {
  std::vector<int64_t> hashes;
  int64_t salts = 1;
};

// The most frequent keys, of those with more than `most_rows` rows.
HotKeys FindHotKeys(const KeySample& sample, int64_t most_rows);

// The flow with the BIGINT column `salt` after its own. It is 0 for a key in neither list.
// REQUIRES: no key is in both.
Flow Salted(Flow flow, const plan::ExprPtr& hash, const HotKeys& dealt, const HotKeys& copied,
            const plan::Column& salt, plan::ColumnMaker& maker);

}  // namespace freshet::table
