#include "work/temp_folder.h"

#include "base/random.h"
#include "storage/files.h"
#include "work/executor.h"
#include "work/remote/placement.h"

namespace freshet::work {

TempFolder::TempFolder(const Executor& executor) {
  if (executor.is_spread()) {
    path_ = storage::Child(executor.placement_->folder(), RandomUuid());
    storage::CreateFolder(path_);
  } else {
    path_ = local_.emplace(executor.scratch().path()).path();
  }
}

TempFolder::~TempFolder() {
  if (is_shared()) storage::TryRemoveTree(path_);
}

}  // namespace freshet::work
