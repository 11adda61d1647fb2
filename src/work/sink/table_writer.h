#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/budget.h"
#include "engine/column_view.h"
#include "work/unit.h"

namespace freshet::work {

// Turns the chunks of a query into the files of a TableOutput, within a share of the lease.
//
// Each thread sorts its rows by partition. Those of a partition that gathers enough are encoded as
// they come. The rest wait as runs, and go to a spool when the thread's memory is full. At the end
// each partition is read back from there alone. So a small partition holds no buffer or open file.
class TableWriter {
 public:
  // The part of a lease that it needs, which the query must leave to it.
  static int64_t ReservedBytes(const Lease& lease);

  // `output` and `lease` must outlive it. `scratch` is a local folder for its use.
  TableWriter(const TableOutput& output, const Lease& lease, const std::string& scratch,
              const std::stop_token& stop);
  ~TableWriter();

  // Takes the output's columns, then its `partition_by`. As many threads as the lease has may call
  // it at once; the rows of a lone one stay in order if the output has an `order_by`. Throws
  // kOutOfMemory, naming a column, for a row that is too large for the lease.
  void Add(std::span<const engine::ColumnView> columns, size_t rows);

  // Writes what is left, and moves all files to the output's folder, or none.
  std::vector<WrittenFile> Finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::work
