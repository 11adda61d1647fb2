#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "base/value.h"
#include "iceberg/avro/schema.h"

namespace freshet::iceberg::avro {

// Consumes Avro's binary encoding. Each typed read takes the writer's type for the next value,
// looks through unions, and gives nothing for null. Damage or another type throws kCorrupt.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes = {}) : rest_(bytes) {}

  size_t remaining() const { return rest_.size(); }

  int64_t RawLong() {
    if (rest_.empty() || static_cast<unsigned char>(rest_.front()) >= 0x80) return RawLongOfBytes();
    const int64_t zigzag = Take(1).front();
    return zigzag >> 1 ^ -(zigzag & 1);
  }
  int RawInt() { return Narrow(RawLong()); }
  std::string_view RawBytes() { return Take(RawLong()); }
  std::string_view Take(size_t count) {
    if (count > rest_.size()) FailShort();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::optional<int64_t> Long(const Node& type);
  std::optional<int> Int(const Node& type);
  std::optional<bool> Boolean(const Node& type);
  std::optional<std::string_view> Bytes(const Node& type);  // Also a string or a fixed.
  // Any value that is not a container. Times come in microseconds.
  Value Primitive(const Node& type);
  void Skip(const Node& type);

  // Consumes the tag if `type` is a union, and gives the type of the value that follows.
  const Node& Resolve(const Node& type);

  // Calls `read(member)`, which must consume it, for each member of a record.
  template <typename Read>
  void ForEachMember(const Node& type, const Read& read) {
    if (const Node* record = Expect(type, Kind::kRecord)) {
      for (const Node& member : record->children) read(member);
    }
  }

  // Calls `read(item type)`, which must consume it, for each item of an array.
  template <typename Read>
  void ForEachItem(const Node& type, const Read& read) {
    if (const Node* array = Expect(type, Kind::kArray)) {
      RawItems([&] { read(array->children.front()); });
    }
  }

  // Calls `read()` for each item of an array or a map.
  template <typename Read>
  void RawItems(const Read& read) {
    while (int64_t count = ItemCount()) {
      for (; count > 0; --count) {
        const size_t before = remaining();
        read();
        // Items without bytes would let a damaged count keep the reader busy for ever.
        if (remaining() == before) FailEmptyItem();
      }
    }
  }

 private:
  const Node* Expect(const Node& type, Kind kind);
  int64_t ItemCount();
  int64_t RawLongOfBytes();
  static int Narrow(int64_t number) {
    if (!std::in_range<int>(number)) FailNumber();
    return static_cast<int>(number);
  }

  [[noreturn]] static void FailShort();
  [[noreturn]] static void FailNumber();
  [[noreturn]] static void FailEmptyItem();

  std::string_view rest_;
};

[[noreturn]] void FailMissing(std::string_view name);

template <typename Held>
Held Required(const std::optional<Held>& value, std::string_view name) {
  if (!value) FailMissing(name);
  return *value;
}

}  // namespace freshet::iceberg::avro
