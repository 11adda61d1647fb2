#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/memory_account.h"
#include "engine/column_view.h"
#include "work/sink/partition.h"
#include "work/sink/row_group.h"
#include "work/sink/row_sizes.h"
#include "work/sink/runs.h"
#include "work/sink/shredder.h"

namespace freshet::work {

// Sorts the rows that one thread gets into their partitions, in bounded memory. Those of a
// partition wait as runs, until there are enough to earn it an encoder.
class Sorter {
 public:
  struct Limits {
    int64_t buffer_bytes = 0;  // For the runs and encoders of all partitions.
    int64_t row_bytes = 0;
    RowGroupSize row_group;
  };
  using FindPartition = std::function<Partition&(Row values)>;

  // What it holds is charged to `job`.
  Sorter(const FileFormat& format, Limits limits, FindPartition find, const std::string& job);

  // `columns` are the layout's, then those of the partition's values.
  void Add(std::span<const engine::ColumnView> columns, size_t rows);

  // Leaves all that it still holds with the partitions.
  void Finish();

  int64_t bytes() const { return memory_.bytes(); }
  // How many values came as a dictionary's codes, and were kept as such.
  int64_t coded_values() const { return coded_values_; }

 private:
  struct Bin {
    Partition* partition = nullptr;
    Runs runs;  // None while it has an encoder.
    std::unique_ptr<RowGroupEncoder> encoder;
    int64_t charged_bytes = 0;
    // Of the slice at hand.
    std::vector<uint32_t> rows;
    int64_t rows_bytes = 0;
  };

  void Measure(std::span<const engine::ColumnView> columns, size_t rows);
  void AddSlice(std::span<const engine::ColumnView> columns, size_t begin, size_t end);
  Bin& BinOf(std::span<const engine::ColumnView> keys, size_t row);
  void AddToBin(std::span<const engine::ColumnView> columns, bool is_only_partition, Bin& bin);
  void Charge(Bin& bin);
  void Empty(Bin& bin);
  void MakeRoom();

  const FileFormat& format_;
  const Layout& layout_;
  const Limits limits_;
  const FindPartition find_;
  Shredder shredder_;
  std::unordered_map<std::string, Bin> bins_;  // By the bytes of the partition's values.
  MemoryAccount memory_;                       // Of all that they hold.
  int64_t coded_values_ = 0;

  RowSizes row_sizes_;  // Of the chunk at hand.
  std::string key_, last_key_;
  Bin* last_bin_ = nullptr;
};

}  // namespace freshet::work
