#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/column_view.h"
#include "work/sink/dictionary.h"
#include "work/sink/layout.h"
#include "work/sink/pages.h"
#include "work/sink/shredder.h"
#include "work/sink/statistics.h"

namespace freshet::work {

// One leaf of one row group, as it goes into any file.
struct EncodedChunk {
  std::optional<Page> dictionary;
  std::vector<Page> pages;
  size_t coded_pages = 0;  // They come first, and the rest are plain.
  ChunkSummary summary;
};

// Encodes one leaf as its values come, and holds only the page at hand uncompressed.
//
// It starts with a dictionary, and drops that unless the first page shows it to pay. If the
// dictionary fills up later, the pages from there on are plain.
class ChunkEncoder {
 public:
  // Both must outlive it.
  ChunkEncoder(const Leaf& leaf, PageMaker& maker);

  // Takes whole rows.
  void Add(const LeafValues& held);

  // The quick way for a plain column that has a dictionary of its own, as one read from Parquet
  // does: each entry is looked up once, and not for each row. AddCoded REQUIRES TakesCoded. If it
  // gives false, it has added nothing.
  bool TakesCoded(const engine::ColumnView& column, size_t rows) const;
  bool AddCoded(const engine::ColumnView& column, const PresentValues& present, size_t rows);

  // It then starts on another row group.
  EncodedChunk Finish();

  size_t memory_bytes() const;

 private:
  void AddBatch(std::string_view fixed, std::span<const std::string_view> texts);
  void AddLevels(std::span<const uint16_t> definitions, std::span<const uint16_t> repetitions,
                 size_t levels, size_t values);
  void EndBatch();

  bool HasNewValuesOnly() const;
  void DropCodes();
  void EndPage();
  std::string EncodeLevels() const;
  void EncodeCodes();

  const Leaf& leaf_;
  PageMaker& maker_;
  EncodedChunk chunk_;
  size_t pages_bytes_ = 0;

  Dictionary dictionary_;
  bool is_coding_ = false;
  bool is_on_trial_ = true;
  // The code for each entry of the query's dictionary that has come so far, and kNoCode for others.
  std::string source_id_;
  std::vector<uint16_t> source_codes_;

  // The page at hand. Definition levels are left out until one of them is not the greatest.
  size_t levels_ = 0;
  std::vector<uint16_t> definitions_, repetitions_;
  std::vector<uint16_t> codes_;
  std::string plain_;
};

}  // namespace freshet::work
