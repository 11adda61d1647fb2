#include "scan/wide/page_pool.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/ceiling.h"
#include "base/error.h"
#include "engine/opening_job.h"

namespace freshet::scan::wide {
namespace {

// Smaller buffers are too many to sweep. There are a few for each column.
constexpr int64_t kSmallestMappedBytes = 1 << 20;
// A fault maps 64 KB, so a walk over a page's values can make 40 MB resident in a millisecond.
constexpr int64_t kTickNanos = 300'000;
constexpr int64_t kFaultsPerSweep = 8;  // One that writes may map up to 2 MB.
constexpr int64_t kRangeBytes = int64_t{1} << 38;
constexpr int64_t kHugePage = 2 << 20;

// On some file systems a signal makes it start again.
int TakeBlocks(int file, int64_t size) {
  sigset_t ticks, before;
  sigemptyset(&ticks);
  sigaddset(&ticks, SIGRTMIN);
  pthread_sigmask(SIG_BLOCK, &ticks, &before);
  const int error = posix_fallocate(file, 0, size);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

// Addresses without memory.
void* Reserve(void* start, int64_t size) {
  return mmap(start, size, PROT_NONE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start == nullptr ? 0 : MAP_FIXED), -1,
              0);
}

// Not from Arrow's pool, where the memory tracker would count it a second time.
bool AllocateAligned(int64_t size, int64_t alignment, uint8_t** out) {
  void* block = nullptr;
  if (posix_memalign(&block, alignment, std::max<int64_t>(size, 1)) != 0) return false;
  *out = static_cast<uint8_t*>(block);
  return true;
}

int64_t CapacityOf(uint8_t* buffer) { return static_cast<int64_t>(malloc_usable_size(buffer)); }

// Else faulting a large buffer in takes about as long as decompressing into it.
void PreferHugePages(uint8_t* buffer, int64_t size) {
  if (size < 4 * kHugePage) return;
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(buffer) % kHugePage);
  madvise(buffer + skipped, (size - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

PagePool::PagePool(int64_t resident_bytes, std::string spill_folder)
    : share_(resident_bytes),
      spill_folder_(std::move(spill_folder)),
      memory_(engine::OpeningJob::Name()) {}

PagePool::~PagePool() {
  StopKeepingBuffers();
  if (range_ != nullptr) munmap(range_, kRangeBytes);
}

arrow::Status PagePool::Allocate(int64_t size, int64_t alignment, uint8_t** out) {
  *out = size >= kSmallestMappedBytes ? TakeSpare(size) : nullptr;
  if (*out != nullptr) return arrow::Status::OK();
  const bool has_room = HasRoomFor(size);
  // Pages differ a little in size, so a large buffer gets room for the next ones too.
  const bool is_padded = size >= kSmallestMappedBytes && 2 * size < share_ - resident_;
  const int64_t capacity = is_padded ? size + size / 8 : size;
  if (size >= kSmallestMappedBytes && (!has_room || size > share_ - resident_)) {
    *out = Map(size);
  } else if (has_room && AllocateAligned(capacity, alignment, out)) {
    resident_ += CapacityOf(*out);
    memory_.AddBlock(*out);
    PreferHugePages(*out, capacity);
  } else {
    Fail(ErrorKind::kOutOfMemory, "the process came close to its memory limit");
  }
  return arrow::Status::OK();
}

arrow::Status PagePool::Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                                   uint8_t** buffer) {
  if (new_size >= kSmallestMappedBytes && Holds(*buffer, new_size)) return arrow::Status::OK();
  uint8_t* moved = nullptr;
  ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
  std::memcpy(moved, *buffer, std::min(old_size, new_size));
  Free(std::exchange(*buffer, moved), old_size, alignment);
  return arrow::Status::OK();
}

void PagePool::Free(uint8_t* buffer, int64_t size, int64_t /*alignment*/) {
  if (size >= kSmallestMappedBytes) {
    const std::scoped_lock lock(mutex_);
    if (mapped_.erase(buffer) > 0) {
      Reserve(buffer, size);
      return;
    }
    if (keeps_buffers_) return spares_.push_back(buffer);
  }
  Release(buffer);
}

bool PagePool::Holds(uint8_t* buffer, int64_t size) {
  const std::scoped_lock lock(mutex_);
  return !mapped_.contains(buffer) && CapacityOf(buffer) >= size;
}

void PagePool::StopKeepingBuffers() {
  const std::scoped_lock lock(mutex_);
  keeps_buffers_ = false;
  for (uint8_t* spare : std::exchange(spares_, {})) Release(spare);
}

// If none fits, all go, so that the pool never grows while it has one.
uint8_t* PagePool::TakeSpare(int64_t size) {
  const std::scoped_lock lock(mutex_);
  std::ranges::sort(spares_, {}, CapacityOf);
  const auto fitting = std::ranges::lower_bound(spares_, size, {}, CapacityOf);
  if (fitting != spares_.end()) {
    uint8_t* spare = *fitting;
    spares_.erase(fitting);
    return spare;
  }
  for (uint8_t* spare : std::exchange(spares_, {})) Release(spare);
  return nullptr;
}

void PagePool::Release(uint8_t* buffer) {
  resident_ -= CapacityOf(buffer);
  memory_.RemoveBlock(buffer);
  std::free(buffer);
}

uint8_t* PagePool::Map(int64_t size) {
  const std::scoped_lock lock(mutex_);
  uint8_t* start = FindRoom(size);
  mkdir(spill_folder_.c_str(), 0777);
  std::string path = spill_folder_ + "/page-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) FailSystemCall(errno, "create a file in " + spill_folder_);
  unlink(path.c_str());
  // Without its blocks, a full disk would end the process at some later write.
  int error = TakeBlocks(file, size);
  if (error == 0 &&
      mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) {
    error = errno;
  }
  close(file);
  if (error != 0) FailSystemCall(error, "spill a page to " + spill_folder_);
  madvise(start, size, MADV_NOHUGEPAGE);
  mapped_.emplace(start, size);
  return start;
}

uint8_t* PagePool::FindRoom(int64_t size) {
  if (range_ == nullptr) {
    void* range = Reserve(nullptr, kRangeBytes);
    if (range == MAP_FAILED) Fail(ErrorKind::kOutOfMemory, "there is no address space for a page");
    range_ = static_cast<uint8_t*>(range);
  }
  uint8_t* room = range_;
  for (const auto& [start, taken] : mapped_) {
    if (start - room >= size) break;
    room = start + (taken / kHugePage + 1) * kHugePage;
  }
  if (size > range_ + kRangeBytes - room) Fail(ErrorKind::kOutOfMemory, "its pages are too large");
  return room;
}

// The bytes stay in the files, and come back when they are touched.
void PagePool::Sweep() const {
  if (uint8_t* range = range_) madvise(range, kRangeBytes, MADV_DONTNEED);
}

PagePool::Sweeping::Sweeping(PagePool& pool) : pool_(pool) {
  static const bool is_handled = [] {
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
      if (info->si_code == SI_TIMER) static_cast<Sweeping*>(info->si_value.sival_ptr)->Tick();
    };
    return sigaction(SIGRTMIN, &action, nullptr) == 0;
  }();
  Ensure(is_handled, "the sweep's signal has a handler");
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMIN;
  event.sigev_value.sival_ptr = this;
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
    Fail(ErrorKind::kIo, "the system refused a timer");
  }
  Arm();
}

void PagePool::Sweeping::Arm() {
  const itimerspec once{.it_value = {0, kTickNanos}};
  timer_settime(timer_, 0, &once, nullptr);
}

void PagePool::Sweeping::Tick() {
  const int before = errno;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  if (const int64_t faults = usage.ru_minflt + usage.ru_majflt;
      faults >= faults_ + kFaultsPerSweep) {
    faults_ = faults;
    pool_.Sweep();
  }
  Arm();
  errno = before;
}

PagePool::Sweeping::~Sweeping() {
  timer_delete(timer_);
  pool_.Sweep();
}

}  // namespace freshet::scan::wide
