#include "table/buckets.h"

#include <algorithm>
#include <bit>

#include "base/format.h"
#include "table/wide_output.h"

namespace freshet::table {

Buckets::Buckets(const work::Executor& executor, const std::vector<work::Term>& columns,
                 int64_t slices)
    : folder_(executor.scratch().path()),
      shift_(64 - std::max(std::countr_zero(static_cast<uint64_t>(slices)), 1)),
      output_(WideOutput(folder_.path(), columns)) {
  output_.partition_by = {{Format("hi >> {}", shift_), kBigInt}};
}

work::Unit Buckets::Write(engine::Query rows) const { return {std::move(rows), output_}; }

std::string Buckets::Read(const Slice& slice) const {
  std::vector<std::string> paths;
  for (const work::WrittenFile& file : files_) {
    if (file.rows == 0) continue;
    const int64_t bucket = std::get<int64_t>(file.partition.front());
    if (bucket >= slice.first >> shift_ && bucket <= slice.last >> shift_)
      paths.push_back(file.path);
  }
  // Any file gives the columns.
  if (paths.empty()) paths.push_back(files_.at(0).path);
  return slice.Restrict(
      Format("SELECT * FROM read_parquet({}, hive_partitioning = false)", engine::FileList(paths)));
}

}  // namespace freshet::table
