#include "scan/thrift.h"

#include "base/error.h"

namespace freshet::scan {
namespace {

enum WireType : uint8_t {
  kWireTrue = 1,
  kWireFalse,
  kWireByte,
  kWireShort,
  kWireInt,
  kWireLong,
  kWireDouble,
  kWireBytes,
  kWireList,
  kWireSet,
  kWireMap,
  kWireStruct,
};

constexpr int kMaxThriftDepth = 32;

// A field holds a boolean in its header, but a collection gives each a byte.
int ElementType(int type) { return type == kWireTrue || type == kWireFalse ? kWireByte : type; }

// Apart, so that what reads a byte is small enough to be inlined.
[[noreturn, gnu::noinline]] void FailFooter(const char* fault) {
  Fail(ErrorKind::kCorrupt, "its footer {}", fault);
}

[[noreturn, gnu::noinline]] void FailWireType(int type) {
  Fail(ErrorKind::kCorrupt, "its footer has a value of the type {}", type);
}

}  // namespace

void ThriftReader::Struct(const std::function<bool(int id)>& read) {
  Expect(type_ == kWireStruct);
  Descend();
  for (int16_t id = 0; !stopped_;) {
    const uint8_t header = Byte();
    if (header == 0) break;
    id = static_cast<int16_t>(header >> 4 == 0 ? ZigZag() : id + (header >> 4));
    type_ = header & 15;
    if (!read(id)) Skip();
  }
  --depth_;
}

void ThriftReader::List(const std::function<void()>& read) {
  Expect(type_ == kWireList || type_ == kWireSet);
  Descend();
  const uint8_t header = Byte();
  for (uint64_t left = header >> 4 == 15 ? Varint() : header >> 4; left > 0; --left) {
    type_ = ElementType(header & 15);
    read();
  }
  --depth_;
}

bool ThriftReader::Flag() const {
  Expect(type_ == kWireTrue || type_ == kWireFalse);
  return type_ == kWireTrue;
}

int64_t ThriftReader::Integer() {
  Expect(type_ >= kWireByte && type_ <= kWireLong);
  return type_ == kWireByte ? static_cast<int8_t>(Byte()) : ZigZag();
}

std::string_view ThriftReader::Bytes() {
  Expect(type_ == kWireBytes);
  return Take(Varint());
}

void ThriftReader::Skip() {
  if (type_ == kWireTrue || type_ == kWireFalse) return;
  if (type_ == kWireDouble) {
    Take(sizeof(double));
  } else if (type_ == kWireBytes) {
    Bytes();
  } else if (type_ == kWireList || type_ == kWireSet) {
    List([this] { Skip(); });
  } else if (type_ == kWireMap) {
    SkipMap();
  } else if (type_ == kWireStruct) {
    Struct([](int) { return false; });
  } else {
    Integer();
  }
}

void ThriftReader::SkipMap() {
  Descend();
  uint64_t left = Varint();
  for (const uint8_t types = left == 0 ? 0 : Byte(); left > 0; --left) {
    for (const int type : {types >> 4, types & 15}) {
      type_ = ElementType(type);
      Skip();
    }
  }
  --depth_;
}

void ThriftReader::Expect(bool is_right_type) const {
  if (!is_right_type) FailWireType(type_);
}

void ThriftReader::Descend() {
  if (++depth_ > kMaxThriftDepth) FailFooter("is nested too deeply");
}

std::string_view ThriftReader::Take(uint64_t count) {
  if (count > rest_.size()) FailFooter("ends too early");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

uint64_t ThriftReader::Varint() {
  uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = Byte();
    number |= uint64_t{byte & 127U} << shift;
    if (byte < 128) return number;
  }
  FailFooter("has a number that is too long");
}

int64_t ThriftReader::ZigZag() {
  const uint64_t number = Varint();
  return static_cast<int64_t>(number >> 1) ^ -static_cast<int64_t>(number & 1);
}

}  // namespace freshet::scan
