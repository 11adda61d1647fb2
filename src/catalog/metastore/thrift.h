#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

// Thrift's binary protocol without generated code. A struct keeps the fields that nobody here
// knows, so what is read, changed and sent back loses nothing, whichever release the server is.
namespace freshet::catalog::metastore::thrift {

class Value {
 public:
  // Numbered as on the wire.
  enum class Kind : uint8_t {
    kAbsent = 0,
    kBool = 2,
    kByte = 3,
    kDouble = 4,
    kI16 = 6,
    kI32 = 8,
    kI64 = 10,
    kString = 11,
    kStruct = 12,
    kMap = 13,
    kSet = 14,
    kList = 15,
  };
  using Strings = std::map<std::string, std::string>;

  Value() = default;
  Value(std::string text) : kind_(Kind::kString), text_(std::move(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  static Value Bool(bool value) { return {Kind::kBool, value ? 1 : 0}; }
  static Value I32(int32_t value) { return {Kind::kI32, value}; }
  static Value I64(int64_t value) { return {Kind::kI64, value}; }
  static Value Struct(std::initializer_list<std::pair<int, Value>> fields = {});
  static Value List(Kind item_kind, std::vector<Value> items);
  static Value Map(const Strings& entries);

  // Each gives what is empty or 0 if the value is of another kind, or absent.
  const std::string& text() const { return text_; }
  int64_t number() const { return number_; }
  std::span<const Value> items() const { return items_; }  // Of a struct, its fields.
  const Value& operator[](int field_id) const;
  Strings AsMap() const;

  bool IsAbsent() const { return kind_ == Kind::kAbsent; }
  int field_id() const { return field_id_; }

  // Makes this a struct, if it is absent.
  void Set(int field_id, Value value);

 private:
  friend class Wire;

  Value(Kind kind, int64_t number) : kind_(kind), number_(number) {}

  Kind kind_ = Kind::kAbsent;
  Kind key_kind_ = Kind::kAbsent, item_kind_ = Kind::kAbsent;
  int16_t field_id_ = 0;  // Within the enclosing struct.
  int64_t number_ = 0;    // Of a double, its bits.
  std::string text_;
  std::vector<Value> items_;  // Of a map, keys and values in turn.
};

struct Address {
  std::string host;
  int port = 0;
};

class Wire;

// One socket, for one thread at a time. Once it has thrown, it is of no more use.
class Connection {
 public:
  // Throws kUnavailable.
  Connection(const Address& address, int timeout_millis);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Whether the server has closed it, or it has been idle for so long that a load balancer may have
  // forgotten it without a word.
  bool IsStale() const;

  // Gives the result: a struct with the returned value as field 0, or a declared exception as a
  // later one. Throws kUnsupported for an unknown method, kIo if the server reports an undeclared
  // failure, kCancelled (see storage/waiting.h), and kUnavailable if no proper answer comes.
  Value Call(const std::string& method, const Value& arguments);

 private:
  const std::unique_ptr<Wire> wire_;
  std::chrono::steady_clock::time_point last_used_ = std::chrono::steady_clock::now();
};

}  // namespace freshet::catalog::metastore::thrift
