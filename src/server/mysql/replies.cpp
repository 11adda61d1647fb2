#include "server/mysql/replies.h"

#include <algorithm>

#include "base/error.h"

namespace freshet::server::mysql {
namespace {

constexpr uint8_t kOkMarker = 0x00;
constexpr uint8_t kNullMarker = 0xfb;
constexpr uint8_t kEofMarker = 0xfe;
constexpr uint8_t kErrorMarker = 0xff;
constexpr size_t kLongestMessage = 16 * 1024;

enum class FieldType : uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kNull = 6,
  kLongLong = 8,
  kDate = 10,
  kDateTime = 12,
  kDecimal = 246,
  kBlob = 252,
  kVarString = 253,
};

constexpr uint16_t kBlobFlag = 1U << 4;
constexpr uint16_t kBinaryFlag = 1U << 7;
constexpr int kAnyDecimals = 31;
constexpr int kStringBytes = 1 << 20;

struct Field {
  FieldType type;
  int length;  // Of the longest text. Clients derive a decimal's precision from it.
  int decimals = 0;
  uint8_t collation = kBinaryCollation;
  uint16_t flags = kBinaryFlag;
};

Field DescribeField(Type type) {
  switch (type.kind) {
    case TypeKind::kNull:
      return {FieldType::kNull, 0};
    case TypeKind::kBoolean:
      return {FieldType::kTiny, 1};
    case TypeKind::kTinyInt:
      return {FieldType::kTiny, 4};
    case TypeKind::kSmallInt:
      return {FieldType::kShort, 6};
    case TypeKind::kInt:
      return {FieldType::kLong, 11};
    case TypeKind::kBigInt:
      return {FieldType::kLongLong, 20};
    case TypeKind::kLargeInt:  // No integer type of MySQL is wide enough.
      return {FieldType::kDecimal, 40};
    case TypeKind::kDecimal:
      return {FieldType::kDecimal, type.precision + (type.scale > 0 ? 2 : 1), type.scale};
    case TypeKind::kFloat:
      return {FieldType::kFloat, 12, kAnyDecimals};
    case TypeKind::kDouble:
      return {FieldType::kDouble, 22, kAnyDecimals};
    case TypeKind::kDate:
      return {FieldType::kDate, 10};
    case TypeKind::kDateTime:
      return {FieldType::kDateTime, 26, 6};
    case TypeKind::kVarchar:
    case TypeKind::kBitmap:
    case TypeKind::kHll:
    case TypeKind::kPercentile:
    case TypeKind::kJson:
    case TypeKind::kArray:
    case TypeKind::kMap:
    case TypeKind::kStruct:
      return {FieldType::kVarString, kStringBytes, 0, kUtf8Collation, 0};
    case TypeKind::kVarbinary:
      return {FieldType::kBlob, kStringBytes, 0, kBinaryCollation, kBinaryFlag | kBlobFlag};
  }
  Fail(ErrorKind::kInternal, "Internal error: {} has no MySQL type", TypeName(type));
}

PayloadWriter DefineColumn(std::string_view table, const statements::ResultColumn& column) {
  constexpr int kFixedBytes = 12;
  const Field field = DescribeField(column.type);
  PayloadWriter definition;
  definition.CountedString("def").CountedString("").CountedString(table).CountedString(table);
  definition.CountedString(column.name).CountedString(column.name).CountedInteger(kFixedBytes);
  definition.Integer(field.collation, 2).Integer(field.length, 4);
  definition.Integer(static_cast<uint8_t>(field.type), 1).Integer(field.flags, 2);
  definition.Integer(field.decimals, 1).Zeros(2);
  return definition;
}

}  // namespace

void WriteOk(PacketStream& stream, uint16_t status, const statements::Completion& done) {
  PayloadWriter ok;
  ok.Integer(kOkMarker, 1).CountedInteger(done.affected_rows).Zeros(1);  // No last insert id.
  ok.Integer(status, 2).Integer(std::min<int64_t>(done.warnings, UINT16_MAX), 2);
  if (!done.info.empty()) ok.CountedString(done.info);
  stream.Write(ok.payload());
}

void WriteEof(PacketStream& stream, uint16_t status, int64_t warnings) {
  PayloadWriter eof;
  eof.Integer(kEofMarker, 1).Integer(std::min<int64_t>(warnings, UINT16_MAX), 2);
  stream.Write(eof.Integer(status, 2).payload());
}

void WriteError(PacketStream& stream, ErrorCode code, std::string_view message) {
  PayloadWriter error;
  error.Integer(kErrorMarker, 1).Integer(code.number, 2).Bytes("#").Bytes(code.sql_state);
  stream.Write(error.Bytes(message.substr(0, kLongestMessage)).payload());
}

void WriteRefusal(PacketStream& stream, ErrorCode code, std::string_view message) {
  // The client expects no SQLSTATE until it has learnt that we speak protocol 4.1.
  PayloadWriter error;
  stream.Write(error.Integer(kErrorMarker, 1).Integer(code.number, 2).Bytes(message).payload());
}

void WriteListedField(PacketStream& stream, std::string_view table,
                      const statements::ResultColumn& column) {
  stream.Write(DefineColumn(table, column).Integer(kNullMarker, 1).payload());  // No default.
}

void ResultWriter::Begin(std::span<const statements::ResultColumn> columns) {
  Ensure(types_.empty() && !columns.empty(), "a statement has at most one result, with columns");
  stream_.Write(PayloadWriter().CountedInteger(columns.size()).payload());
  for (const statements::ResultColumn& column : columns) {
    stream_.Write(DefineColumn("", column).payload());
    types_.push_back(column.type);
  }
  WriteEof(stream_, status_);
}

void ResultWriter::Add(std::span<const Value> row) {
  Ensure(row.size() == types_.size(), "a row has one value for each column");
  row_.Clear();
  for (size_t i = 0; i < row.size(); ++i) {
    if (IsNull(row[i])) {
      row_.Integer(kNullMarker, 1);
    } else if (const auto* text = std::get_if<std::string>(&row[i])) {
      row_.CountedString(*text);
    } else {
      row_.CountedString(FormatValue(row[i], types_[i]));
    }
  }
  stream_.Write(row_.payload());
}

void ResultWriter::End(uint16_t status) {
  if (types_.empty()) {
    WriteOk(stream_, status, done_);
  } else {
    WriteEof(stream_, status, done_.warnings);
  }
}

}  // namespace freshet::server::mysql
