#include "scan/text/byte_stream.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "scan/text/utf8.h"
#include "storage/input_file.h"

namespace freshet::scan::text {
namespace {

using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 64;

class FileBytes : public ByteStream {
 public:
  FileBytes(const std::string& path, int64_t offset)
      : file_(storage::InputFile::Open(path)), offset_(offset) {}

  size_t Read(std::span<char> into) override {
    const size_t count = file_->Read(offset_, into);
    offset_ += static_cast<int64_t>(count);
    return count;
  }

 private:
  std::unique_ptr<storage::InputFile> file_;
  int64_t offset_;
};

// Half a surrogate pair or half a unit becomes a byte that UTF-8 never has, which spoils just the
// record that holds it.
class Utf16Text : public ByteStream {
 public:
  Utf16Text(std::unique_ptr<ByteStream> input, bool is_big_endian)
      : input_(std::move(input)), high_byte_(is_big_endian ? 0 : 1) {}

  size_t Read(std::span<char> into) override {
    while (sent_ == text_.size() && !has_ended_) Convert();
    const size_t count = text_.copy(into.data(), into.size(), sent_);
    sent_ += count;
    return count;
  }

 private:
  void Convert() {
    std::array<char, 1 << 14> piece;
    const size_t count = input_->Read(piece);
    has_ended_ = count == 0;
    units_.append(piece.data(), count);
    text_.clear();
    sent_ = 0;
    size_t at = 0;
    for (; at + (has_ended_ ? 2 : 4) <= units_.size(); at += 2) {
      const char32_t unit = Unit(at);
      if (!IsSurrogate(unit)) {
        AppendUtf8(unit, text_);
      } else if (const char32_t pair = at + 4 <= units_.size() ? Paired(unit, Unit(at + 2)) : 0) {
        AppendUtf8(pair, text_);
        at += 2;
      } else {
        text_ += '\xFF';
      }
    }
    units_.erase(0, at);
    if (has_ended_ && !units_.empty()) text_ += '\xFF';
  }

  char32_t Unit(size_t at) const {
    return static_cast<uint8_t>(units_[at + high_byte_]) << 8 |
           static_cast<uint8_t>(units_[at + 1 - high_byte_]);
  }

  std::unique_ptr<ByteStream> input_;
  size_t high_byte_;
  std::string units_, text_;
  size_t sent_ = 0;
  bool has_ended_ = false;
};

// Fewer only if the stream ends.
std::string Take(ByteStream& stream, size_t count) {
  std::string bytes(count, '\0');
  size_t size = 0;
  while (size < count) {
    const size_t more = stream.Read(std::span(bytes).subspan(size));
    if (more == 0) break;
    size += more;
  }
  bytes.resize(size);
  return bytes;
}

// Whether this is Latin text in UTF-16 without a byte-order mark.
bool HasZeroHalves(std::string_view head, size_t high_byte) {
  for (size_t i = 0; i < head.size(); ++i) {
    if ((head[i] == '\0') != (i % 2 == high_byte)) return false;
  }
  return head.size() >= 6 && head.size() % 2 == 0;
}

void RefuseOtherFormats(std::string_view head) {
  for (const auto& [start, what] : {std::pair("\xFF\xFE\0\0"sv, "UTF-32 text: save it as UTF-8"),
                                    {"\0\0\xFE\xFF"sv, "UTF-32 text: save it as UTF-8"},
                                    {"PK\3\4"sv, "a ZIP archive or a workbook, not text"},
                                    {"\xFD\x37zXZ"sv, "an xz archive, which is not supported"},
                                    {"PAR1\x15"sv, "a Parquet file, not text"}}) {
    if (head.starts_with(start)) Fail(ErrorKind::kInvalid, "it is {}", what);
  }
}

}  // namespace

std::unique_ptr<ByteStream> OpenBytes(const std::string& path, int64_t offset) {
  return std::make_unique<FileBytes>(path, offset);
}

Compression DetectCompression(const std::string& path) {
  const std::string head = Take(*OpenBytes(path), 10);
  if (head.starts_with("\x1F\x8B")) return Compression::kGzip;
  if (head.starts_with("\x28\xB5\x2F\xFD")) return Compression::kZstd;
  if (head.starts_with("\x04\x22\x4D\x18")) return Compression::kLz4Frame;
  // Text may start with BZh too, so the mark of the first block or of the end must follow.
  const bool is_bzip2 =
      head.starts_with("BZh") && (head.ends_with("1AY&SY") || head.ends_with("\x17rE8P\x90"));
  return is_bzip2 ? Compression::kBzip2 : Compression::kNone;
}

TextStream OpenTextStream(const std::string& path) {
  const Compression compression = DetectCompression(path);
  const auto open_at = [&](size_t offset) {
    std::unique_ptr<ByteStream> bytes = Decompress(OpenBytes(path), compression);
    Take(*bytes, offset);
    return bytes;
  };
  const std::string head = Take(*open_at(0), kHeadBytes);
  RefuseOtherFormats(head);
  for (const bool is_big_endian : {false, true}) {
    const bool has_mark = head.starts_with(is_big_endian ? "\xFE\xFF" : "\xFF\xFE");
    if (has_mark || HasZeroHalves(head, is_big_endian ? 0 : 1)) {
      return {std::make_unique<Utf16Text>(open_at(has_mark ? 2 : 0), is_big_endian)};
    }
  }
  const int mark = head.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  return {open_at(mark), compression == Compression::kNone ? mark : -1};
}

}  // namespace freshet::scan::text
