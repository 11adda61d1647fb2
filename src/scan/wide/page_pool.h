#pragma once

#include <arrow/memory_pool.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/memory_account.h"

namespace freshet::scan::wide {

// The memory for Arrow's page reader, which holds whole pages. Common writers put 1,024 values in a
// page whatever their size, so one may take a gigabyte. What exceeds the pool's share is therefore
// a mapped temporary file, whose pages are constantly handed back to the operating system.
class PagePool : public arrow::MemoryPool {
 public:
  // A thread must have one while it uses the pool's buffers. A timer then keeps interrupting it
  // to hand pages back. Another thread could fall behind on a busy machine.
  class Sweeping {
   public:
    explicit Sweeping(PagePool& pool);
    Sweeping(const Sweeping&) = delete;
    Sweeping& operator=(const Sweeping&) = delete;
    ~Sweeping();

   private:
    void Tick();  // In a signal handler.
    void Arm();

    PagePool& pool_;
    timer_t timer_{};
    int64_t faults_ = 0;  // The thread's page faults at the last sweep.
  };

  PagePool(int64_t resident_bytes, std::string spill_folder);
  ~PagePool() override;

  // They throw Error rather than give a status, which the reader would report as damage.
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override;
  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** buffer) override;
  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override;

  // Until then, large buffers are kept for the next row group. New ones would cost the kernel about
  // as much as decompressing into them does.
  void StopKeepingBuffers();

  int64_t bytes_allocated() const override { return resident_; }
  int64_t total_bytes_allocated() const override { return -1; }
  int64_t num_allocations() const override { return -1; }
  std::string backend_name() const override { return "freshet"; }

 private:
  bool Holds(uint8_t* buffer, int64_t size);
  uint8_t* TakeSpare(int64_t size);
  void Release(uint8_t* buffer);
  uint8_t* Map(int64_t size);
  uint8_t* FindRoom(int64_t size);
  void Sweep() const;

  const int64_t share_;
  const std::string spill_folder_;
  std::atomic<int64_t> resident_ = 0;
  MemoryAccount memory_;

  std::mutex mutex_;
  std::map<uint8_t*, int64_t> mapped_;  // Their sizes.
  std::vector<uint8_t*> spares_;        // They count as resident.
  bool keeps_buffers_ = true;
  // Addresses that only the mapped files ever get, so that a sweep needs no lock.
  std::atomic<uint8_t*> range_ = nullptr;
};

}  // namespace freshet::scan::wide
