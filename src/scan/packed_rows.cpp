#include "scan/packed_rows.h"

#include <fcntl.h>

#include <array>
#include <bit>
#include <cstring>
#include <ranges>

#include "base/error.h"
#include "base/strings.h"
#include "engine/column_writer.h"
#include "iceberg/bytes.h"
#include "plan/printer.h"

// A value starts with a byte that is a small number itself, or says how many bytes of a larger one
// follow, or stands for NULL. A float is the number that has its bits, and bytes follow their
// length. A file is blocks of whole rows, each after its size.
namespace freshet::scan {
namespace {

constexpr uint8_t kGreatestBareNumber = 223, kPackedNull = 255;
constexpr ptrdiff_t kLongestPackedNumber = 1 + sizeof(Int128);
constexpr size_t kPackedBlockBytes = 128 << 10;

enum class PackedKind : char { kInteger = 'i', kFloat = 'f', kDouble = 'd', kBytes = 'b' };

PackedKind PackedKindOf(Type type) {
  Ensure(!type.IsNested(), "a packed value is primitive");
  if (type.IsFloating()) return type == kDouble ? PackedKind::kDouble : PackedKind::kFloat;
  return type.kind >= TypeKind::kVarchar ? PackedKind::kBytes : PackedKind::kInteger;
}

char* PackNumber(int64_t number, char* out) {
  if (static_cast<uint64_t>(number) <= kGreatestBareNumber) {
    *out = static_cast<char>(number);
    return out + 1;
  }
  const int bytes = std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number)) / 8 + 1;
  *out = static_cast<char>(kGreatestBareNumber + bytes);
  std::memcpy(out + 1, &number, sizeof number);
  return out + 1 + bytes;
}

char* PackWideNumber(Int128 number, char* out) {
  if (number == static_cast<int64_t>(number)) return PackNumber(static_cast<int64_t>(number), out);
  *out = static_cast<char>(kGreatestBareNumber + sizeof number);
  std::memcpy(out + 1, &number, sizeof number);
  return out + kLongestPackedNumber;
}

char* PackFixed(const engine::ColumnView& column, size_t row, char* out) {
  switch (column.width()) {
    case sizeof(int64_t):
      return PackNumber(column.At<int64_t>(row), out);
    case sizeof(int32_t):
      return PackNumber(column.At<int32_t>(row), out);
    case sizeof(int16_t):
      return PackNumber(column.At<int16_t>(row), out);
    case sizeof(int8_t):
      return PackNumber(column.At<int8_t>(row), out);
    default:
      Int128 number = 0;
      std::memcpy(&number, column.Bytes(row).data(), sizeof number);
      return PackWideNumber(number, out);
  }
}

// Reads up to a whole number past a short one.
Int128 UnpackNumber(uint8_t first, const char*& in) {
  if (first <= kGreatestBareNumber) return first;
  const int bytes = first - kGreatestBareNumber, unused_bits = (16 - bytes) * 8;
  unsigned __int128 bits = 0;
  std::memcpy(&bits, in, sizeof bits);
  in += bytes;
  return static_cast<Int128>(bits << unused_bits) >> unused_bits;
}

void UnpackValue(PackedKind kind, const char*& in, engine::ColumnWriter& column, size_t row) {
  const auto first = static_cast<uint8_t>(*in++);
  if (first == kPackedNull) return column.SetNull(row);
  const Int128 number = UnpackNumber(first, in);
  switch (kind) {
    case PackedKind::kInteger:
      return column.SetInteger(row, number);
    case PackedKind::kFloat:
      return column.SetFloating(row, std::bit_cast<float>(static_cast<int32_t>(number)));
    case PackedKind::kDouble:
      return column.SetFloating(row, std::bit_cast<double>(static_cast<int64_t>(number)));
    case PackedKind::kBytes:
      column.SetValidBytes(row, {in, static_cast<size_t>(number)});
      in += static_cast<size_t>(number);
  }
}

class PackedCursor : public engine::RowCursor {
 public:
  PackedCursor(const std::string& path, std::string_view kinds)
      : file_(path, O_RDONLY), kinds_(kinds) {}

  size_t Read(std::span<engine::ColumnWriter> columns, size_t capacity) override {
    if (next_ == end_ && !ReadBlock()) return 0;
    size_t row = 0;
    for (; row < capacity && next_ < end_; ++row) {
      for (size_t i = 0; i < kinds_.size(); ++i) {
        UnpackValue(static_cast<PackedKind>(kinds_[i]), next_, columns[i], row);
      }
    }
    return row;
  }

 private:
  bool ReadBlock() {
    if (offset_ == file_.Size()) return false;
    block_.resize(sizeof(uint32_t));
    ReadExactly(block_);
    const size_t size = iceberg::FromLittleEndian<uint32_t>(block_);
    block_.resize(size + kLongestPackedNumber);
    ReadExactly({block_.data(), size});
    next_ = block_.data();
    end_ = next_ + size;
    return true;
  }

  void ReadExactly(std::span<char> buffer) {
    if (file_.Read(offset_, buffer) != buffer.size()) {
      Fail(ErrorKind::kIo, "A temporary file has been cut short");
    }
    offset_ += std::ssize(buffer);
  }

  const storage::Descriptor file_;
  const std::string_view kinds_;
  int64_t offset_ = 0;
  std::string block_;
  const char *next_ = nullptr, *end_ = nullptr;
};

// After the prefix come the row count, the kinds and the paths, with a zero byte between them.
std::vector<std::string> PackedDescriptionItems(std::string_view description) {
  description.remove_prefix(kPackedPrefix.size());
  return description | std::views::split('\0') | std::ranges::to<std::vector<std::string>>();
}

class PackedSource : public engine::RowSource {
 public:
  explicit PackedSource(const std::string& description)
      : items_(PackedDescriptionItems(description)) {}

  int64_t rows() const override { return ParseInteger(items_[0]).value(); }
  size_t parts() const override { return items_.size() - 2; }
  std::unique_ptr<engine::RowCursor> Open(size_t part) override {
    return std::make_unique<PackedCursor>(items_[part + 2], items_[1]);
  }

 private:
  const std::vector<std::string> items_;
};

}  // namespace

char* PackRow(std::span<const engine::ColumnView> columns, size_t row, char* out, const char* end) {
  for (const engine::ColumnView& column : columns) {
    if (end - out < kLongestPackedNumber) return nullptr;
    if (column.IsNull(row)) {
      *out++ = static_cast<char>(kPackedNull);
    } else if (column.width() != 0) {
      out = PackFixed(column, row, out);
    } else {
      const std::string_view bytes = column.Bytes(row);
      out = PackNumber(std::ssize(bytes), out);
      if (end - out < std::ssize(bytes)) return nullptr;
      out += bytes.copy(out, bytes.size());
    }
  }
  return out;
}

PackedRowWriter::PackedRowWriter(const std::string& path)
    : file_(path, O_WRONLY | O_CREAT | O_EXCL), block_(sizeof(uint32_t), '\0') {}

void PackedRowWriter::Add(std::initializer_list<int64_t> numbers, std::string_view packed) {
  std::array<char, kLongestPackedNumber> bytes{};
  for (const int64_t number : numbers)
    block_.append(bytes.data(), PackNumber(number, bytes.data()));
  block_ += packed;
  ++rows_;
  if (block_.size() >= kPackedBlockBytes) WriteBlock();
}

int64_t PackedRowWriter::Finish() {
  if (block_.size() > sizeof(uint32_t)) WriteBlock();
  return rows_;
}

void PackedRowWriter::WriteBlock() {
  const auto size = static_cast<uint32_t>(block_.size() - sizeof(uint32_t));
  std::memcpy(block_.data(), &size, sizeof size);
  file_.Write(offset_, block_);
  offset_ += std::ssize(block_);
  block_.resize(sizeof size);
}

std::string ReadPackedRows(engine::Query& query, std::span<const std::string> paths,
                           std::span<const Type> types, int64_t rows) {
  std::string description = Format("{}{}", kPackedPrefix, rows) + '\0';
  std::vector<std::string> columns;
  for (const Type type : types) {
    description += std::to_underlying(PackedKindOf(type));
    columns.push_back(Format("p{} {}", columns.size(), plan::PrintType(type)));
  }
  for (const std::string& path : paths) description += '\0' + path;
  query.sources.push_back(std::move(description));
  return Format("SELECT * FROM freshet_rows({}, NULL::STRUCT({}))", query.sources.size() - 1,
                Join(columns, ", "));
}

std::unique_ptr<engine::RowSource> OpenPackedRows(const std::string& description) {
  return std::make_unique<PackedSource>(description);
}

std::vector<std::string> PackedRowPaths(const std::string& description) {
  const std::vector<std::string> items = PackedDescriptionItems(description);
  return {items.begin() + 2, items.end()};
}

}  // namespace freshet::scan
