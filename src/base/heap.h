#pragma once

#include <cstddef>
#include <cstdint>

// What malloc, which DuckDB and Arrow use too, says of itself. Thread-safe.
namespace freshet {

struct HeapUsage {
  int64_t used_bytes = 0;  // Without the unwritten pages of arenas and of noted blocks.
  // Freed, but not handed back to the operating system: the pages behind malloc's arenas, less what
  // is in use there.
  int64_t slack_bytes = 0;
};

// It walks the free lists, which takes about a microsecond for every four entries.
HeapUsage ReadHeapUsage();

// Malloc counts the whole of a block that it maps alone, though only written pages are resident.
// So whoever allocates large blocks notes them, and forgets each before freeing it. Both calls
// are cheap for a small block.
void NoteBlock(void* block);
void ForgetBlock(void* block);

// Rises whenever a large block is noted or forgotten.
int64_t LargeBlockChanges();

// Whether a block of malloc's is large and lies outside its arenas.
bool IsMappedAlone(void* block);

// How much of a block has no page behind it, as it has not been written yet.
int64_t UnwrittenBytes(void* block, size_t size);

}  // namespace freshet
