#include "scan/text/blocks.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/strings.h"
#include "scan/text/csv_scanner.h"
#include "scan/text/text_source.h"

namespace freshet::scan::text {
namespace {

// Parsing may copy a record, and short records have spans larger than themselves.
constexpr size_t kParsingBytesPerByte = 2;
constexpr int64_t kLargestRecord = int64_t{1} << 30;  // A Span counts in 32 bits.

// Counts lines up to ever later places.
class LineCounter {
 public:
  LineCounter(std::string_view bytes, std::string_view line_end, int64_t line)
      : bytes_(bytes), line_end_(line_end), line_(line), next_(Find(0)) {}

  int64_t LineAt(size_t place) {
    for (; next_ < place; next_ = Find(next_ + line_end_.size())) ++line_;
    return line_;
  }

 private:
  size_t Find(size_t from) const {
    return line_end_.size() == 1 ? bytes_.find(line_end_[0], from) : bytes_.find(line_end_, from);
  }

  std::string_view bytes_, line_end_;
  int64_t line_;
  size_t next_;
};

[[noreturn]] void FailAt(int64_t line, const char* flaw, ErrorKind kind = ErrorKind::kInvalid) {
  Fail(kind, "at line {}, {}", line, flaw);
}

// Doubling would refuse a record that takes little more than half of the memory.
size_t Grown(size_t size) { return size + std::max(size / 4, kBlockBytes); }

}  // namespace

Position Position::Start(const TextFormat& format) {
  return {std::visit([](const auto& kind) { return MakeFramer(kind); }, format)};
}

BlockReader::BlockReader(std::unique_ptr<ByteStream> stream, Position position,
                         int64_t max_record_bytes, formats::MemoryAccount& memory)
    : stream_(std::move(stream)),
      position_(std::move(position)),
      max_record_bytes_(std::clamp<int64_t>(max_record_bytes, kBlockBytes, kLargestRecord)),
      memory_(memory),
      large_flaw_(Format("it is larger than {}, the most that the memory limit allows a record",
                         FormatBytes(static_cast<int64_t>(max_record_bytes_)))) {}

BlockReader::~BlockReader() { memory_.Give(charged_); }

bool BlockReader::Next() {
  if (position_.is_end) return false;
  block_.spans.clear();
  block_.offset = position_.offset;
  const size_t largest = max_record_bytes_ + 2 * CsvScanner::kLookahead;
  for (size_t size = kBlockBytes;; size = std::min(Grown(size), largest)) {
    Fill(size);
    const size_t framed = position_.framer->Frame(Window(), is_drained_, kBlockBytes, block_.spans);
    if (framed > 0 || is_drained_ || !block_.spans.empty()) {
      Charge(capacity_ + framed * kParsingBytesPerByte);
      block_.bytes = Window().substr(0, framed);
      Advance(framed);
      position_.is_end = is_drained_ && begin_ == end_;
      return true;
    }
    if (size == largest) break;
  }
  PassLargeRecord();
  return true;
}

// A record that proves too large is never parsed, so finding that out needs less memory.
void BlockReader::Charge(size_t total) {
  if (total <= charged_) return;
  try {
    memory_.Take(total - charged_);
  } catch (const Error& error) {
    FailAt(position_.line, error.what(), error.kind());
  }
  charged_ = total;
}

void BlockReader::Fill(size_t size) {
  const std::string_view kept = Window();
  if (kept.size() >= size || is_drained_) return;
  if (size > capacity_) {
    Charge(capacity_ + size);
    capacity_ = size;
    auto larger = std::make_unique_for_overwrite<char[]>(size);
    kept.copy(larger.get(), kept.size());
    buffer_ = std::move(larger);
  } else {
    std::memmove(buffer_.get(), kept.data(), kept.size());
  }
  begin_ = 0;
  for (end_ = kept.size(); end_ < size && !is_drained_;) {
    const size_t count = stream_->Read({buffer_.get() + end_, size - end_});
    end_ += count;
    is_drained_ = count == 0;
  }
}

void BlockReader::Advance(size_t bytes) {
  LineCounter lines(Window().substr(0, bytes), position_.framer->line_end(), position_.line);
  for (Span& span : block_.spans) {
    span.line = lines.LineAt(span.begin);
    if (span.is_fatal) FailAt(span.line, span.flaw);
  }
  position_.line = lines.LineAt(bytes);
  position_.offset += static_cast<int64_t>(bytes);
  begin_ += bytes;
}

// The block gets only the record's start, to show in the error log.
void BlockReader::PassLargeRecord() {
  block_.bytes = large_start_ = Window().substr(0, 2 * kShownBytes);
  const Span span{0, static_cast<uint32_t>(large_start_.size()), large_flaw_.c_str(),
                  position_.line};
  Framer::Passage passage;
  while (!passage.has_ended) {
    Fill(kBlockBytes);
    passage = position_.framer->Pass(Window(), is_drained_);
    if (passage.fatal_flaw != nullptr) FailAt(span.line, passage.fatal_flaw);
    Advance(passage.bytes);
  }
  if (passage.was_record) block_.spans.push_back(span);
}

}  // namespace freshet::scan::text
