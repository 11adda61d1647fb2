#pragma once

// Things that DuckDB has neither a setting nor a C function for. The program defines some of
// the library's own functions, which the dynamic linker then prefers.
// tests/unit/engine/overrides_test.cpp fails if a new release of DuckDB no longer calls them.
//
// The first is always on: DuckDB does not count the strings of the chunks in flight, so its large
// allocations ask base/ceiling.h, and the query fails with kOutOfMemory if they are refused.
// They are also noted in base/heap.h, as its vectors come from no instance's allocator.
//
// So is another: DuckDB 1.5.1 leaves a Parquet reader's count of rows uninitialized, and then
// mostly reports a scan as complete from its start. We zero it. tests/clients/test_shell.py sees
// the effect.
//
// Two only save time: Parquet pages are decompressed by the system's zstd, and a change of the
// memory limit hands free pages back only if the process needs that.
//
// operator_watch.cpp replaces three more, those of the profiler.
namespace freshet::engine {

// DuckDB's filters and joins gather small chunks until they have 2,048 rows, however wide. While
// one of these lives and is wanted, those of the statements that this thread plans do not.
// Those with a BLOB never do: they would copy a large bitmap for each row that it joins.
class KeepChunksSmall {
 public:
  explicit KeepChunksSmall(bool is_wanted);
  KeepChunksSmall(const KeepChunksSmall&) = delete;
  KeepChunksSmall& operator=(const KeepChunksSmall&) = delete;
  ~KeepChunksSmall();

 private:
  bool before_;
};

// For an aggregate's update callback. The C API promises a state for each row, but under OVER it
// may pass just one, which all the rows share. This says so.
bool UpdatesOneState();

}  // namespace freshet::engine
