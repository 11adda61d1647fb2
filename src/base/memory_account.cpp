#include "base/memory_account.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/heap.h"

namespace freshet {
namespace {

// Smaller changes take no lock.
constexpr int64_t kPostingBytes = 1 << 20;

struct PeakedSum {
  void Add(int64_t more) { peak = std::max(peak, bytes += more); }

  int64_t bytes = 0, peak = 0;
};

}  // namespace

struct MemoryAccount::Job {
  std::string name;
  MemoryPool pool;
  PeakedSum sum;
  std::set<MemoryAccount*> accounts;
};

class MemoryBook {
 public:
  // It is never destroyed, as static objects have accounts too.
  static MemoryBook& Get() {
    static auto* const book = new MemoryBook;
    return *book;
  }

  void Move(MemoryAccount& account, const std::string& name, MemoryPool pool) {
    const std::scoped_lock lock(mutex_);
    Leave(account);
    account.job_ = &jobs_.try_emplace(name, name, pool).first->second;
    account.job_->accounts.insert(&account);
    Post(account, account.bytes_);
  }

  void Close(MemoryAccount& account) {
    const std::scoped_lock lock(mutex_);
    Leave(account);
    std::erase_if(blocks_, [&](const auto& block) { return block.second.account == &account; });
  }

  void Settle(MemoryAccount& account) {
    const std::scoped_lock lock(mutex_);
    Post(account, account.bytes_);
  }

  void Watch(const MemoryAccount& account, void* start, size_t size) {
    const std::scoped_lock lock(mutex_);
    blocks_[start] = {&account, size};
  }

  void Unwatch(void* start) {
    const std::scoped_lock lock(mutex_);
    blocks_.erase(start);
  }

  bool HasJobs() {
    const std::scoped_lock lock(mutex_);
    return jobs_.size() > jobs_.count("");
  }

  // The lock is held while pages are counted, so that no block is freed meanwhile.
  std::vector<MemoryBalance> Balances() {
    const std::scoped_lock lock(mutex_);
    for (auto& [name, job] : jobs_) {
      for (MemoryAccount* account : job.accounts) Post(*account, account->bytes_);
    }
    std::map<const Job*, int64_t> unwritten;
    std::erase_if(blocks_, [&](const auto& entry) {
      const int64_t bytes = UnwrittenBytes(entry.first, entry.second.size);
      unwritten[entry.second.account->job_] += bytes;
      return bytes == 0;
    });
    std::vector<MemoryBalance> balances;
    for (size_t i = 0; i < pools_.size(); ++i) {
      const auto pool = static_cast<MemoryPool>(i);
      const size_t whole = balances.size();
      balances.push_back({pool, "", pools_[i].bytes, 0, pools_[i].peak});
      for (const auto& [name, job] : jobs_) {
        if (job.pool != pool) continue;
        balances[whole].unwritten_bytes += unwritten[&job];
        if (name.empty()) continue;
        balances.push_back({pool, name, job.sum.bytes, unwritten[&job], job.sum.peak});
      }
    }
    return balances;
  }

 private:
  using Job = MemoryAccount::Job;

  struct Block {
    const MemoryAccount* account;
    size_t size;
  };

  // Both require the lock.
  void Post(MemoryAccount& account, int64_t balance) {
    const int64_t change = balance - account.posted_.exchange(balance);
    account.job_->sum.Add(change);
    pools_[std::to_underlying(account.job_->pool)].Add(change);
  }

  void Leave(MemoryAccount& account) {
    if (!account.job_) return;
    Post(account, 0);
    Job& job = *std::exchange(account.job_, nullptr);
    job.accounts.erase(&account);
    if (job.accounts.empty()) jobs_.erase(jobs_.find(job.name));
  }

  std::mutex mutex_;
  std::map<std::string, Job> jobs_;  // The idle accounts have one without a name.
  std::array<PeakedSum, std::to_underlying(MemoryPool::kIdle) + 1> pools_;
  std::map<void*, Block> blocks_;  // The large ones, until all their pages are written.
};

MemoryAccount::MemoryAccount() { MakeIdle(); }
MemoryAccount::MemoryAccount(const std::string& job, MemoryPool pool) { ChargeTo(job, pool); }
MemoryAccount::~MemoryAccount() { MemoryBook::Get().Close(*this); }

void MemoryAccount::ChargeTo(const std::string& job, MemoryPool pool) {
  MemoryBook::Get().Move(*this, job, job.empty() ? MemoryPool::kIdle : pool);
}

int64_t MemoryAccount::Add(int64_t bytes) {
  const int64_t balance = bytes_ += bytes;
  if (std::abs(balance - posted_) >= kPostingBytes) MemoryBook::Get().Settle(*this);
  return balance;
}

void MemoryAccount::AddBlock(void* block) {
  const size_t size = malloc_usable_size(block);
  Add(static_cast<int64_t>(size));
  if (!IsMappedAlone(block)) return;
  NoteBlock(block);
  MemoryBook::Get().Watch(*this, block, size);
}

void MemoryAccount::RemoveBlock(void* block) {
  Add(-static_cast<int64_t>(malloc_usable_size(block)));
  if (!IsMappedAlone(block)) return;
  ForgetBlock(block);
  MemoryBook::Get().Unwatch(block);
}

std::vector<MemoryBalance> MemoryBalances() { return MemoryBook::Get().Balances(); }

bool HasMemoryJobs() { return MemoryBook::Get().HasJobs(); }

}  // namespace freshet
