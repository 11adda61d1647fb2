#include "base/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace freshet {
namespace {

// The main arena is the one named [heap]. Malloc aligns the mappings of the others to this.
constexpr uintptr_t kArenaAlignment = 64 << 20;

constexpr size_t kLargeBlockBytes = 1 << 20;

int64_t PageBytes() { return sysconf(_SC_PAGESIZE); }

struct NotedBlocks {
  // It is never destroyed, as static objects free blocks too.
  static NotedBlocks& Get() {
    static auto* const blocks = new NotedBlocks;
    return *blocks;
  }

  // The lock is held while pages are counted, so that no block is freed meanwhile.
  int64_t Unwritten() {
    const std::scoped_lock lock(mutex);
    int64_t sum = 0;
    std::erase_if(sizes, [&](const auto& block) {
      const int64_t bytes = UnwrittenBytes(block.first, block.second);
      sum += bytes;
      return bytes == 0;
    });
    return sum;
  }

  std::mutex mutex;
  std::map<void*, size_t> sizes;  // Until all their pages are written.
  std::atomic<int64_t> changes = 0;
};

// Malloc does not know which of its pages it has handed back, or has yet to touch.
int64_t BytesBehindArenas() {
  int64_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (!line.contains(" rw-p 00000000 00:00 0 ")) continue;
    uintptr_t start = 0, end = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> start >> dash >> end;
    if (start % kArenaAlignment != 0 && !line.ends_with("[heap]")) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    bytes += end - start - UnwrittenBytes(reinterpret_cast<void*>(start), end - start);
  }
  return bytes;
}

}  // namespace

HeapUsage ReadHeapUsage() {
  const struct mallinfo2 info = mallinfo2();
  const int64_t held = BytesBehindArenas();
  const int64_t used = std::min<int64_t>(info.uordblks, held);
  return {.used_bytes = used + static_cast<int64_t>(info.hblkhd) - NotedBlocks::Get().Unwritten(),
          .slack_bytes = std::min<int64_t>(held - used, info.fordblks)};
}

void NoteBlock(void* block) {
  if (!IsMappedAlone(block)) return;
  NotedBlocks& noted = NotedBlocks::Get();
  const std::scoped_lock lock(noted.mutex);
  noted.sizes[block] = malloc_usable_size(block);
  ++noted.changes;
}

void ForgetBlock(void* block) {
  if (!IsMappedAlone(block)) return;
  NotedBlocks& noted = NotedBlocks::Get();
  const std::scoped_lock lock(noted.mutex);
  noted.sizes.erase(block);
  ++noted.changes;
}

int64_t LargeBlockChanges() { return NotedBlocks::Get().changes; }

// In an arena a block ends within the next one's header, and so never with a page.
bool IsMappedAlone(void* block) {
  const size_t size = malloc_usable_size(block);
  return size >= kLargeBlockBytes && (reinterpret_cast<uintptr_t>(block) + size) % PageBytes() == 0;
}

int64_t UnwrittenBytes(void* block, size_t size) {
  const auto page = static_cast<size_t>(PageBytes());
  const size_t skipped = -reinterpret_cast<uintptr_t>(block) % page;
  if (size < skipped + page) return 0;
  std::vector<unsigned char> pages((size - skipped) / page);
  if (mincore(static_cast<char*>(block) + skipped, pages.size() * page, pages.data()) != 0) {
    return 0;
  }
  const auto is_absent = [](unsigned char state) { return (state & 1) == 0; };
  return std::ranges::count_if(pages, is_absent) * PageBytes();
}

}  // namespace freshet
