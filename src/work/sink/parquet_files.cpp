#include "work/sink/parquet_files.h"

#include <arrow/io/memory.h>
#include <arrow/memory_pool.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "iceberg/bytes.h"
#include "storage/files.h"
#include "work/sink/local_file.h"
#include "work/sink/plain_values.h"

namespace freshet::work {
namespace {

constexpr size_t kLongestFooterBound = 256;
constexpr int64_t kSmallestEarlyFlush = 1 << 20;

// Bounds the footer, when rows compress very well.
constexpr size_t kMostRowGroups = 1024;

template <typename Call>
auto Translating(const Call& call) {
  try {
    return call();
  } catch (const parquet::ParquetException& error) {
    Fail(ErrorKind::kInternal, "Internal error: cannot encode Parquet: {}", error.what());
  }
}

// `zero` replaces either zero, as the format asks.
std::string FooterBound(const Leaf& leaf, const std::string& plain, float zero) {
  if (!leaf.type.IsFloating() || ReadPlainValue(leaf, plain) != Value(0.0)) return plain;
  return leaf.physical == Physical::kFloat ? iceberg::ToLittleEndian(zero)
                                           : iceberg::ToLittleEndian(double{zero});
}

parquet::EncodedStatistics FooterStatistics(const Leaf& leaf, const ChunkSummary& summary) {
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(summary.nulls);
  // Readers that sort NaN last would skip it by a range that leaves it out.
  if (summary.range && summary.nans == 0 && summary.range->least.size() <= kLongestFooterBound &&
      summary.range->greatest.size() <= kLongestFooterBound) {
    statistics.set_min(FooterBound(leaf, summary.range->least, -0.0F));
    statistics.set_max(FooterBound(leaf, summary.range->greatest, 0.0F));
    statistics.is_min_value_exact = statistics.is_max_value_exact = true;
  }
  return statistics;
}

// What is to be appended to a file.
struct Appendix {
  void Add(const Page& page) {
    end += std::ssize(parts.emplace_back(page.bytes));
    uncompressed_bytes += page.uncompressed_bytes;
  }

  std::vector<std::string_view> parts;
  int64_t end = 0;  // Of the file, with the parts.
  int64_t uncompressed_bytes = 0;
};

void AppendChunk(const Leaf& leaf, const EncodedChunk& chunk, Appendix& appendix,
                 parquet::ColumnChunkMetaDataBuilder& footer) {
  using parquet::Encoding;
  const int64_t start = appendix.end, uncompressed_before = appendix.uncompressed_bytes;
  if (chunk.dictionary) appendix.Add(*chunk.dictionary);
  const int64_t data_start = appendix.end;
  for (const Page& page : chunk.pages) appendix.Add(page);

  const auto coded = static_cast<int32_t>(chunk.coded_pages);
  const auto plain = static_cast<int32_t>(chunk.pages.size()) - coded;
  std::map<Encoding::type, int32_t> dictionary_pages, data_pages;
  if (coded > 0) {
    dictionary_pages[Encoding::PLAIN] = 1;
    data_pages[Encoding::RLE_DICTIONARY] = coded;
  }
  if (plain > 0) data_pages[Encoding::PLAIN] = plain;
  parquet::EncodedStatistics statistics = FooterStatistics(leaf, chunk.summary);
  statistics.set_is_signed(footer.descr()->sort_order() == parquet::SortOrder::SIGNED);
  footer.SetStatistics(statistics);
  footer.Finish(chunk.summary.values, coded > 0 ? start : 0, /*index_page_offset=*/-1, data_start,
                appendix.end - start, appendix.uncompressed_bytes - uncompressed_before,
                /*has_dictionary=*/coded > 0, /*dictionary_fallback=*/coded > 0 && plain > 0,
                dictionary_pages, data_pages);
}

}  // namespace

class ParquetFiles::State {
 public:
  explicit State(const FileFormat& format) : format_(format) {}

  void AddRowGroup(const EncodedRowGroup& group) {
    const std::scoped_lock lock(mutex_);
    if (footer_ == nullptr) StartFile();
    WrittenFile& file = files_.back();
    Appendix appendix{.end = file.bytes};
    if (file.bytes == 0) appendix.end = std::ssize(appendix.parts.emplace_back("PAR1"));
    file.row_group_offsets.push_back(appendix.end);
    Describe(group, appendix);

    const int64_t added = appendix.end - file.bytes;
    const LocalFile local(file.path);
    local.Write(file.bytes, appendix.parts);
    if (format_.will_be_synced && added >= kSmallestEarlyFlush) {
      local.StartFlushing(file.bytes, added);
    }
    file.bytes = appendix.end;
    file.rows += group.rows;
    // Another such row group would leave the file further from its target than it is now.
    if (file.bytes + added / 2 >= format_.target_bytes ||
        file.row_group_offsets.size() == kMostRowGroups) {
      EndFile();
    }
  }

  std::vector<WrittenFile> Finish() {
    if (footer_ != nullptr) EndFile();
    return std::move(files_);
  }

 private:
  void StartFile() {
    files_.push_back({.path = storage::Child(format_.folder, RandomUuid() + ".parquet")});
    statistics_.assign(format_.layout.leaves.size(), {});
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(arrow::system_memory_pool())
        ->compression(static_cast<parquet::Compression::type>(CodecNumber(format_.codec)));
    footer_ = parquet::FileMetaDataBuilder::Make(format_.layout.schema.get(), properties.build());
  }

  void Describe(const EncodedRowGroup& group, Appendix& appendix) {
    parquet::RowGroupMetaDataBuilder* described = footer_->AppendRowGroup();
    described->set_num_rows(group.rows);
    for (size_t i = 0; i < group.chunks.size(); ++i) {
      const Leaf& leaf = format_.layout.leaves[i];
      const int64_t start = appendix.end;
      AppendChunk(leaf, group.chunks[i], appendix, *described->NextColumnChunk());
      statistics_[i].Add(leaf, group.chunks[i].summary, appendix.end - start);
    }
    described->Finish(appendix.uncompressed_bytes);
  }

  void EndFile() {
    WrittenFile& file = files_.back();
    const auto out = parquet::CreateOutputStream(arrow::system_memory_pool());
    parquet::WriteFileMetaData(*std::exchange(footer_, nullptr)->Finish(), out.get());
    PARQUET_ASSIGN_OR_THROW(const auto buffer, out->Finish());
    const std::string_view bytes(*buffer);
    LocalFile(file.path).Write(file.bytes, {&bytes, 1});
    file.bytes += std::ssize(bytes);
    const std::vector<LeafStatistics> statistics = std::exchange(statistics_, {});
    for (size_t i = 0; i < statistics.size(); ++i) {
      const Leaf& leaf = format_.layout.leaves[i];
      if (leaf.repeated == 0) file.columns.push_back(statistics[i].ForManifest(leaf));
    }
  }

  const FileFormat& format_;
  std::mutex mutex_;
  std::vector<WrittenFile> files_;
  // Of the last file, until it is ended.
  std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  std::vector<LeafStatistics> statistics_;
};

ParquetFiles::ParquetFiles(const FileFormat& format) : state_(std::make_unique<State>(format)) {}

ParquetFiles::~ParquetFiles() = default;

void ParquetFiles::AddRowGroup(const EncodedRowGroup& group) {
  Translating([&] { state_->AddRowGroup(group); });
}

std::vector<WrittenFile> ParquetFiles::Finish() {
  return Translating([&] { return state_->Finish(); });
}

}  // namespace freshet::work
