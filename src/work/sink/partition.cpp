#include "work/sink/partition.h"

namespace freshet::work {

void Partition::Spill(const Runs& runs) {
  const std::scoped_lock lock(mutex_);
  spilled_ = spool_->Add(runs, spilled_);
}

void Partition::Keep(Runs runs) {
  const std::scoped_lock lock(mutex_);
  kept_.push_back(std::move(runs));
}

std::vector<WrittenFile> Partition::Finish(const std::function<void()>& check) {
  Runs group;
  const auto write = [&] {
    check();
    if (group.rows == 0) return;
    const auto encoded =
        EncodedRowGroup::Of(format_.layout, format_.codec, std::exchange(group, {}));
    Write(encoded);
  };
  const auto make_room = [&](int64_t rows, int64_t bytes) {
    if (group.rows + rows > RowGroupSize::kRows || group.bytes + bytes > size_.bytes) write();
  };
  for (const Spool::Extent& extent : spool_->Chain(spilled_)) {
    make_room(extent.rows, extent.bytes);
    group.Append(spool_->Read(extent));
  }
  spool_.reset();
  for (Runs& runs : kept_) {
    make_room(runs.rows, runs.bytes);
    group.Append(std::move(runs));
  }
  write();
  std::vector<WrittenFile> files = files_.Finish();
  for (WrittenFile& file : files) file.partition = values_;
  return files;
}

}  // namespace freshet::work
