#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "table/exchange_files.h"

// If each of M writers has rows for each of R readers, reading them directly takes M x R requests.
// So between the two come rounds that take a group of F files, and write its rows again as about F
// files with one part of the keys each. A round has as many units as there were writers, none opens
// more than F files, and a reader's files become fewer by a factor of F. With F = 128, one round
// serves some 16,000 writers, and two serve two million.
namespace freshet::table {

struct RegroupLimits {
  int64_t most_files = 0;          // That a reader opens, and so a group has. At least 2.
  int64_t part_rows = 0;           // About what one part of a group should have, as RowsWorth.
  int64_t most_parts = INT64_MAX;  // Of a group.
};

// How many narrow rows would cost as much as the file's.
int64_t RowsWorth(const work::WrittenFile& file);

struct FileGroup {
  std::span<const ExchangeFiles::Extent> files;
  std::vector<Slice> parts;  // Ascending. Each is the ranges of some readers. At least one.
};

struct FanIn {
  int64_t most = 0;   // Files that one reader opens.
  int64_t total = 0;  // Over all readers.
};

// In both calls, `readers` must ascend and not overlap.
FanIn MeasureFanIn(const ExchangeFiles& files, const std::string& key,
                   std::span<const Slice> readers);

// One round. Each part reads only its own row groups of files that are sorted by the key. If they
// are not, groups are cut to the size of a part, so that the round only sorts them.
std::vector<FileGroup> PlanRegrouping(const ExchangeFiles& files, const std::string& key,
                                      std::span<const Slice> readers, const RegroupLimits& limits,
                                      bool is_sorted);

}  // namespace freshet::table
