#include "work/sink/row_group.h"

#include <utility>

namespace freshet::work {

EncodedRowGroup EncodedRowGroup::Of(const Layout& layout, const std::string& codec,
                                    const Runs& runs) {
  EncodedRowGroup group{.rows = runs.rows};
  PageMaker maker(codec);
  RunReader reader(runs);
  LeafValues held;
  for (const Leaf& leaf : layout.leaves) {
    reader.ReadNext(leaf, held);
    ChunkEncoder chunk(leaf, maker);
    chunk.Add(held);
    group.chunks.push_back(chunk.Finish());
  }
  return group;
}

RowGroupEncoder::RowGroupEncoder(const Layout& layout, const std::string& codec)
    : layout_(layout), maker_(codec) {
  chunks_.reserve(layout.leaves.size());
  for (const Leaf& leaf : layout.leaves) chunks_.emplace_back(leaf, maker_);
}

int64_t RowGroupEncoder::Add(std::span<const engine::ColumnView> columns,
                             std::span<const uint32_t> rows, int64_t bytes, Shredder& shredder) {
  int64_t coded = 0;
  for (size_t i = 0; i < layout_.columns.size(); ++i) {
    const Branch& branch = layout_.columns[i];
    ChunkEncoder* chunk = chunks_.data() + branch.first_leaf;
    if (IsPlainColumn(layout_, branch, columns[i]) && chunk->TakesCoded(columns[i], rows.size())) {
      present_.Find(branch, columns[i], rows);
      if (chunk->AddCoded(columns[i], present_, rows.size())) {
        coded += std::ssize(present_.places());
        continue;
      }
    }
    for (const LeafValues& held : shredder.Shred(branch, columns[i], rows)) (chunk++)->Add(held);
  }
  rows_ += std::ssize(rows);
  plain_bytes_ += bytes;
  return coded;
}

void RowGroupEncoder::Add(const Runs& runs) {
  RunReader reader(runs);
  LeafValues held;
  for (size_t i = 0; i < chunks_.size(); ++i) {
    reader.ReadNext(layout_.leaves[i], held);
    chunks_[i].Add(held);
  }
  rows_ += runs.rows;
  plain_bytes_ += runs.bytes;
}

EncodedRowGroup RowGroupEncoder::Finish() {
  EncodedRowGroup group{.rows = std::exchange(rows_, 0)};
  plain_bytes_ = 0;
  for (ChunkEncoder& chunk : chunks_) group.chunks.push_back(chunk.Finish());
  return group;
}

int64_t RowGroupEncoder::memory_bytes() const {
  size_t bytes = maker_.memory_bytes();
  for (const ChunkEncoder& chunk : chunks_) bytes += chunk.memory_bytes();
  return static_cast<int64_t>(bytes);
}

}  // namespace freshet::work
