#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace freshet::scan {

// Reads Thrift's compact protocol, in which Parquet's footers are written. Every call throws
// kCorrupt, with only the cause, if the bytes are not what it is asked to read.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes) : rest_(bytes) {}

  // Calls `read` with the id of each field. It reads the value and returns true, or returns false
  // to have it skipped.
  void Struct(const std::function<bool(int id)>& read);

  // Calls `read` for each element, which it must read.
  void List(const std::function<void()>& read);

  bool Flag() const;  // A field, not an element.
  int64_t Integer();
  std::string_view Bytes();

  // Makes every Struct that is being read return, and leaves the remaining bytes unread.
  void Stop() { stopped_ = true; }

  std::string_view rest() const { return rest_; }

 private:
  void Skip();
  void SkipMap();
  void Expect(bool is_right_type) const;
  void Descend();
  std::string_view Take(uint64_t count);
  uint8_t Byte() { return static_cast<uint8_t>(Take(1).front()); }
  uint64_t Varint();
  int64_t ZigZag();

  std::string_view rest_;
  int type_ = 12;  // Of the next value. The outermost is a struct.
  int depth_ = 0;
  bool stopped_ = false;
};

}  // namespace freshet::scan
