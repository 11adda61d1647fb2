#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Little-endian fields, end to end, as in the stored forms of bitmaps and sketches.
namespace freshet::engine {

// Reads bytes that may be anything. Throws kInvalid, naming `what` they are, if they end too soon.
class PackedReader {
 public:
  PackedReader(std::string_view bytes, const char* what) : rest_(bytes), what_(what) {}

  std::string_view rest() const { return rest_; }

  void Require(bool holds, const char* fault) const {
    if (!holds) Fail(ErrorKind::kInvalid, "Malformed {}: {}", what_, fault);
  }

  void RequireEnd() const { Require(rest_.empty(), "there are bytes after its end"); }

  std::string_view Bytes(size_t size) {
    Require(size <= rest_.size(), "it is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename Field>
  Field One() {
    Field field;
    const std::string_view taken = Bytes(sizeof field);
    std::memcpy(&field, taken.data(), taken.size());
    return field;
  }

  template <typename Field>
  std::vector<Field> Many(size_t count) {
    const std::string_view taken = Bytes(count * sizeof(Field));
    std::vector<Field> fields(count);
    taken.copy(reinterpret_cast<char*>(fields.data()), taken.size());
    return fields;
  }

 private:
  std::string_view rest_;
  const char* what_;
};

template <typename... Fields>
void Pack(std::string& out, const Fields&... fields) {
  (out.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
}

template <typename Field>
void PackMany(std::string& out, const std::vector<Field>& fields) {
  out.append(reinterpret_cast<const char*>(fields.data()), fields.size() * sizeof(Field));
}

}  // namespace freshet::engine
