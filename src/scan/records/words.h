#pragma once

#include <cstddef>
#include <cstdint>

#include "base/memory_account.h"

namespace freshet::scan::records {

// Room for 64-bit words, charged to an account that must outlive it. New words have no value.
class Words {
 public:
  explicit Words(MemoryAccount& account) : account_(account) {}
  Words(const Words&) = delete;
  Words& operator=(const Words&) = delete;
  ~Words();

  // Keeps what it holds, but may move it. Throws kOutOfMemory.
  void Reserve(size_t count);

  int64_t* data() const { return data_; }

 private:
  MemoryAccount& account_;
  int64_t* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace freshet::scan::records
