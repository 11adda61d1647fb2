#include "work/sink/pages.h"

#include <arrow/util/compression.h>
#include <parquet/types.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/avro/encoder.h"
#include "work/unit.h"

namespace freshet::work {
namespace {

using parquet::Compression;

constexpr std::array<std::pair<std::string_view, Compression::type>, 5> kCodecs = {
    {{"uncompressed", Compression::UNCOMPRESSED},
     {"snappy", Compression::SNAPPY},
     {"lz4", Compression::LZ4},  // The format's LZ4_RAW.
     {"zstd", Compression::ZSTD},
     {"gzip", Compression::GZIP}}};

// In trials, it wrote files of the same size as zstd's default in half the time.
constexpr int kZstdLevel = 1;

constexpr size_t kLargestIdleBuffer = 2 << 20;

const auto& FindCodec(const std::string& name) {
  const auto* codec =
      std::ranges::find(kCodecs, ToLower(name), [](const auto& each) { return each.first; });
  if (codec == kCodecs.end()) {
    Fail(ErrorKind::kInvalid, "The compression codec '{}' is not one of {}", name,
         Join(kCodecs, ", ", [](const auto& each) { return each.first; }));
  }
  return *codec;
}

// A PageHeader in Thrift's compact protocol, whose integers are as Avro's. Each field starts with a
// byte that has its type, and how far its id is past that of the field before.
std::string PageHeader(PageKind kind, size_t count, size_t size, size_t compressed_size) {
  using parquet::Encoding;
  iceberg::avro::Encoder header;
  const auto add_integers = [&](std::initializer_list<size_t> numbers) {
    for (const size_t number : numbers) {
      header.Fixed("\x15");
      header.Long(static_cast<int64_t>(number));
    }
  };
  if (kind == PageKind::kDictionary) {
    add_integers({parquet::PageType::DICTIONARY_PAGE, size, compressed_size});
    header.Fixed("\x4C");  // The struct dictionary_page_header.
    add_integers({count, Encoding::PLAIN});
  } else {
    const auto values = kind == PageKind::kCoded ? Encoding::RLE_DICTIONARY : Encoding::PLAIN;
    add_integers({parquet::PageType::DATA_PAGE, size, compressed_size});
    header.Fixed(",");  // The struct data_page_header: 0x2C.
    add_integers({count, values, Encoding::RLE, Encoding::RLE});
  }
  header.Fixed({"\0\0", 2});  // The ends of both structs.
  return header.bytes();
}

}  // namespace

std::string CheckCodec(const std::string& name) { return std::string(FindCodec(name).first); }

int CodecNumber(const std::string& codec) { return FindCodec(codec).second; }

// zstd is called directly, so that its tables are made once rather than for each page.
class PageMaker::Compressor {
 public:
  explicit Compressor(Compression::type type) : type_(type) {
    if (type == Compression::ZSTD) {
      zstd_.reset(ZSTD_createCCtx());
      if (zstd_ == nullptr) throw std::bad_alloc();
    } else {
      other_ = parquet::GetCodec(type);
    }
  }

  Compression::type type() const { return type_; }
  size_t memory_bytes() const { return ZSTD_sizeof_CCtx(zstd_.get()); }

  std::string_view Compress(std::string_view bytes, std::string& buffer) {
    if (type_ == Compression::UNCOMPRESSED) return bytes;
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    const size_t room = zstd_ ? ZSTD_compressBound(bytes.size())
                              : other_->MaxCompressedLen(std::ssize(bytes), data);
    buffer.clear();
    buffer.resize_and_overwrite(room, [&](char* out, size_t) -> size_t {
      if (zstd_ == nullptr) {
        return other_
            ->Compress(std::ssize(bytes), data, static_cast<int64_t>(room),
                       reinterpret_cast<uint8_t*>(out))
            .ValueOr(0);
      }
      const size_t size = ZSTD_compressCCtx(zstd_.get(), out, room, data, bytes.size(), kZstdLevel);
      return ZSTD_isError(size) ? 0 : size;
    });
    // With room enough, nothing else can go wrong.
    if (buffer.empty()) Fail(ErrorKind::kOutOfMemory, "Out of memory: cannot compress a page");
    return buffer;
  }

 private:
  const Compression::type type_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{nullptr, ZSTD_freeCCtx};
  std::unique_ptr<arrow::util::Codec> other_;
};

PageMaker::PageMaker(const std::string& codec)
    : compressor_(std::make_unique<Compressor>(FindCodec(codec).second)) {}

PageMaker::~PageMaker() = default;

Page PageMaker::Make(PageKind kind, size_t count, std::string_view contents) {
  const std::string_view compressed = compressor_->Compress(contents, compressed_);
  Ensure(std::max({count, contents.size(), compressed.size()}) <= INT32_MAX,
         "a page's header can hold its size");
  Page page{.bytes = PageHeader(kind, count, contents.size(), compressed.size())};
  page.uncompressed_bytes = std::ssize(page.bytes) + std::ssize(contents);
  page.bytes += compressed;
  if (compressed_.capacity() > kLargestIdleBuffer) std::string().swap(compressed_);
  return page;
}

size_t PageMaker::memory_bytes() const {
  return compressor_->memory_bytes() + compressed_.capacity();
}

bool PageMaker::shortens_bytes() const {
  return compressor_->type() == Compression::ZSTD || compressor_->type() == Compression::GZIP;
}

}  // namespace freshet::work
