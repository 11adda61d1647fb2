#include "iceberg/avro/decoder.h"

#include "base/error.h"
#include "iceberg/bytes.h"

namespace freshet::iceberg::avro {
namespace {

[[noreturn]] void FailType(const Node& type) {
  Fail(ErrorKind::kCorrupt, "the Avro field '{}' has the wrong type", type.name);
}

}  // namespace

void FailMissing(std::string_view name) { Fail(ErrorKind::kCorrupt, "'{}' is missing", name); }

void Decoder::FailShort() { Fail(ErrorKind::kCorrupt, "its Avro data ends too early"); }

void Decoder::FailNumber() { Fail(ErrorKind::kCorrupt, "an Avro number is out of range"); }

void Decoder::FailEmptyItem() { Fail(ErrorKind::kCorrupt, "it has empty Avro items"); }

int64_t Decoder::RawLongOfBytes() {
  uint64_t zigzag = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(Take(1).front());
    zigzag |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }
  FailNumber();
}

const Node& Decoder::Resolve(const Node& type) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): nodes belong to the file's schema
  if (type.kind != Kind::kUnion) return type;
  const auto branch = static_cast<uint64_t>(RawLong());
  if (branch >= type.children.size()) FailNumber();
  return Resolve(type.children[branch]);
}

std::optional<int64_t> Decoder::Long(const Node& type) {
  const Kind kind = Resolve(type).kind;
  if (kind == Kind::kNull) return std::nullopt;
  if (kind != Kind::kInt && kind != Kind::kLong) FailType(type);
  return RawLong();
}

std::optional<int> Decoder::Int(const Node& type) {
  const std::optional<int64_t> number = Long(type);
  if (!number) return std::nullopt;
  return Narrow(*number);
}

std::optional<bool> Decoder::Boolean(const Node& type) {
  if (Expect(type, Kind::kBoolean) == nullptr) return std::nullopt;
  return Take(1).front() != 0;
}

std::optional<std::string_view> Decoder::Bytes(const Node& type) {
  const Node& actual = Resolve(type);
  if (actual.kind == Kind::kNull) return std::nullopt;
  if (actual.kind == Kind::kFixed) return Take(actual.size);
  if (actual.kind != Kind::kBytes && actual.kind != Kind::kString) FailType(type);
  return RawBytes();
}

Value Decoder::Primitive(const Node& type) {
  const Node& actual = Resolve(type);
  switch (actual.kind) {
    case Kind::kNull:
      return {};
    case Kind::kBoolean:
      return *Boolean(actual);
    case Kind::kInt:
    case Kind::kLong: {
      int64_t number = RawLong();
      if (actual.logical_type.ends_with("-millis") &&
          __builtin_mul_overflow(number, 1000, &number)) {
        FailNumber();
      }
      return number;
    }
    case Kind::kFloat:
      return double{FromLittleEndian<float>(Take(sizeof(float)))};
    case Kind::kDouble:
      return FromLittleEndian<double>(Take(sizeof(double)));
    case Kind::kBytes:
    case Kind::kString:
    case Kind::kFixed:
      return std::string(*Bytes(actual));
    default:
      FailType(type);
  }
}

void Decoder::Skip(const Node& type) {
  const Node& actual = Resolve(type);
  switch (actual.kind) {
    case Kind::kRecord:
      for (const Node& member : actual.children) Skip(member);
      break;
    case Kind::kArray:
    case Kind::kMap:
      RawItems([&] {
        if (actual.kind == Kind::kMap) RawBytes();
        Skip(actual.children.front());
      });
      break;
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kEnum:
      RawLong();
      break;
    case Kind::kBytes:
    case Kind::kString:
      RawBytes();
      break;
    default:
      Primitive(actual);
  }
}

const Node* Decoder::Expect(const Node& type, Kind kind) {
  const Node& actual = Resolve(type);
  if (actual.kind == Kind::kNull) return nullptr;
  if (actual.kind != kind) FailType(type);
  return &actual;
}

int64_t Decoder::ItemCount() {
  const int64_t count = RawInt();
  if (count >= 0) return count;
  RawLong();  // The size of the items in bytes.
  return -count;
}

}  // namespace freshet::iceberg::avro
