#include "table/stored_lookup.h"

#include "base/format.h"

namespace freshet::table {
namespace {

// A stored row only passes through its slice, whereas a key is held there.
constexpr int64_t kStoredRowsPerKey = 8;

}  // namespace

StoredLookup::StoredLookup(std::span<const scan::Input> files, int64_t keys,
                           work::Executor& executor)
    : files_(files),
      keys_(keys),
      executor_(executor),
      sends_keys_(executor.is_spread() && keys <= executor.rows_per_unit() / 2 &&
                  keys * 2 < scan::Batch::All(files).Rows() && executor.Batches(files).size() > 1) {
}

int64_t StoredLookup::CountSlices() const {
  const int64_t passing = sends_keys_ ? 0 : scan::Batch::All(files_).Rows();
  return table::CountSlices(keys_ + passing / kStoredRowsPerKey, executor_);
}

SlicedRows StoredLookup::Read(const BatchSelect& select, int64_t slices,
                              const std::function<Exchange()>& keys) const {
  if (!sends_keys_) return {files_, select, slices, executor_};
  const Exchange wanted = keys().ByRanges("hi", Slice().Cut(1), executor_, "hi");
  const auto matching = [=](scan::Reader& reader, const scan::Batch& batch) {
    reader.AddSetup(engine::kKeepJoinOrder);
    return Format("SELECT * FROM ({}) SEMI JOIN (SELECT hi FROM ({})) USING (hi)",
                  select(reader, batch), wanted.Select());
  };
  return {files_, matching, slices, executor_};
}

}  // namespace freshet::table
