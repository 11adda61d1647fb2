#include "scan/records/words.h"

#include <algorithm>
#include <cstdlib>

#include "base/ceiling.h"
#include "base/error.h"

namespace freshet::scan::records {
namespace {

[[noreturn]] void FailForWords() {
  Fail(ErrorKind::kOutOfMemory, "Out of memory: the process came close to its memory limit");
}

}  // namespace

Words::~Words() {
  if (data_ == nullptr) return;
  account_.RemoveBlock(data_);
  std::free(data_);
}

// realloc moves a large block by its pages, and spare ones cost nothing until they are written.
void Words::Reserve(size_t count) {
  if (count <= capacity_) return;
  count = std::max(count, capacity_ + capacity_ / 2);
  if (!HasRoomFor(static_cast<int64_t>((count - capacity_) * sizeof(int64_t)))) FailForWords();
  if (data_ != nullptr) account_.RemoveBlock(data_);
  auto* const moved = static_cast<int64_t*>(std::realloc(data_, count * sizeof(int64_t)));
  if (moved != nullptr) data_ = moved;
  if (data_ != nullptr) account_.AddBlock(data_);
  if (moved == nullptr) FailForWords();
  capacity_ = count;
}

}  // namespace freshet::scan::records
