#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/column_view.h"
#include "work/sink/chunk_encoder.h"
#include "work/sink/layout.h"
#include "work/sink/pages.h"
#include "work/sink/runs.h"
#include "work/sink/shredder.h"

namespace freshet::work {

// A row group whose pages are in memory, and can go at the end of any file.
struct EncodedRowGroup {
  // Works on one leaf at a time, and so takes less memory than a RowGroupEncoder.
  static EncodedRowGroup Of(const Layout& layout, const std::string& codec, const Runs& runs);

  int64_t rows = 0;
  std::vector<EncodedChunk> chunks;  // One for each leaf.
};

// Encodes rows straight from a query's chunks, into one row group after another.
class RowGroupEncoder {
 public:
  // `layout` must outlive it. `codec` is as CheckCodec returns it.
  RowGroupEncoder(const Layout& layout, const std::string& codec);

  // `bytes` is the rows' plain size. Throws as the Shredder does. Gives the number of values that
  // came as a dictionary's codes and were kept as such.
  int64_t Add(std::span<const engine::ColumnView> columns, std::span<const uint32_t> rows,
              int64_t bytes, Shredder& shredder);
  void Add(const Runs& runs);

  EncodedRowGroup Finish();

  // Of the row group at hand.
  int64_t rows() const { return rows_; }
  int64_t plain_bytes() const { return plain_bytes_; }

  int64_t memory_bytes() const;

 private:
  const Layout& layout_;
  PageMaker maker_;
  std::vector<ChunkEncoder> chunks_;
  PresentValues present_;
  int64_t rows_ = 0, plain_bytes_ = 0;
};

}  // namespace freshet::work
