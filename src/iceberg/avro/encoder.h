#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace freshet::iceberg::avro {

// Produces Avro's binary encoding. The caller follows its schema.
class Encoder {
 public:
  void Long(int64_t number) {
    uint64_t zigzag = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) bytes_ += static_cast<char>(zigzag | 0x80);
    bytes_ += static_cast<char>(zigzag);
  }

  void Boolean(bool flag) { bytes_ += flag ? '\1' : '\0'; }
  void Fixed(std::string_view bytes) { bytes_ += bytes; }

  void Bytes(std::string_view bytes) {
    Long(static_cast<int64_t>(bytes.size()));
    Fixed(bytes);
  }

  // Writes the tag of ["null", T], and passes `present` on: if true, the T must follow.
  bool Present(bool present) {
    Long(present ? 1 : 0);
    return present;
  }

  void OptionalLong(std::optional<int64_t> number) {
    if (Present(number.has_value())) Long(*number);
  }

  void OptionalBytes(const std::optional<std::string>& bytes) {
    if (Present(bytes.has_value())) Bytes(*bytes);
  }

  // An array or a map, with `write(item)` for each item.
  template <typename Items, typename Write>
  void Array(const Items& items, const Write& write) {
    if (!items.empty()) Long(static_cast<int64_t>(items.size()));
    for (const auto& item : items) write(item);
    Long(0);
  }

  const std::string& bytes() const { return bytes_; }
  void Clear() { bytes_.clear(); }

 private:
  std::string bytes_;
};

}  // namespace freshet::iceberg::avro
