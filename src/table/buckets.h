#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "table/slices.h"

namespace freshet::table {

// Temporary files that part rows by `hi`, so that a slice reads little but its own. It is for rows
// too wide to sort: the sink takes them as they come, in bounded memory. They go with the object.
class Buckets {
 public:
  // The columns are as for WideOutput. `slices` must be a power of two.
  Buckets(const work::Executor& executor, const std::vector<work::Term>& columns, int64_t slices);

  work::Unit Write(engine::Query rows) const;

  // Takes what such units wrote.
  void Finish(work::Outcome outcome) { files_ = std::move(outcome.files); }

  std::string Read(const Slice& slice) const;

 private:
  work::Scratch folder_;
  int shift_;  // A row's bucket is `hi >> shift_`.
  work::TableOutput output_;
  std::vector<work::WrittenFile> files_;
};

}  // namespace freshet::table
