#include "catalog/metastore/thrift.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <thrift/TApplicationException.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <stop_token>

#include "base/error.h"
#include "base/stop.h"
#include "storage/traffic.h"
#include "storage/waiting.h"

namespace freshet::catalog::metastore::thrift {
namespace {

namespace library = apache::thrift;
using library::protocol::TType;

// Bounds on what a server, or something else at its port, can make this process hold.
constexpr int32_t kLongestString = 16 << 20;
constexpr int64_t kLargestAnswerBytes = 128 << 20;
constexpr int kDeepestValue = 32;

constexpr int kConnectMillis = 10'000;
constexpr std::chrono::seconds kLongestIdle(50);

}  // namespace

Value Value::Struct(std::initializer_list<std::pair<int, Value>> fields) {
  Value value(Kind::kStruct, 0);
  for (const auto& [id, field] : fields) value.Set(id, field);
  return value;
}

Value Value::List(Kind item_kind, std::vector<Value> items) {
  Value value(Kind::kList, 0);
  value.item_kind_ = item_kind;
  value.items_ = std::move(items);
  return value;
}

Value Value::Map(const Strings& entries) {
  Value value(Kind::kMap, 0);
  value.key_kind_ = value.item_kind_ = Kind::kString;
  for (const auto& [key, item] : entries) value.items_.insert(value.items_.end(), {key, item});
  return value;
}

const Value& Value::operator[](int field_id) const {
  static const Value absent;
  const auto found = std::ranges::find(items_, field_id, &Value::field_id_);
  return kind_ == Kind::kStruct && found != items_.end() ? *found : absent;
}

Value::Strings Value::AsMap() const {
  Strings entries;
  for (size_t i = 0; kind_ == Kind::kMap && i < items_.size(); i += 2) {
    entries[items_[i].text_] = items_[i + 1].text_;
  }
  return entries;
}

void Value::Set(int field_id, Value value) {
  if (IsAbsent()) kind_ = Kind::kStruct;
  value.field_id_ = static_cast<int16_t>(field_id);
  std::erase_if(items_, [&](const Value& field) { return field.field_id_ == field_id; });
  if (!value.IsAbsent()) items_.push_back(std::move(value));
}

// Throws the library's exceptions.
class Wire {
 public:
  Wire(const Address& address, int timeout_millis)
      : socket_(std::make_shared<library::transport::TSocket>(address.host, address.port)),
        buffer_(std::make_shared<library::transport::TBufferedTransport>(socket_, 16 << 10)),
        protocol_(buffer_, kLongestString, 0, /*strict_read=*/true, /*strict_write=*/true) {
    socket_->setConnTimeout(std::min(kConnectMillis, timeout_millis));
    socket_->setRecvTimeout(timeout_millis);
    socket_->setSendTimeout(timeout_millis);
    socket_->setKeepAlive(true);
    socket_->open();
    descriptor_ = fcntl(socket_->getSocketFD(), F_DUPFD_CLOEXEC, 0);
    if (descriptor_ < 0) throw library::TException("Too many open files");
  }
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire() { close(descriptor_); }

  // A copy for other threads, since the library may close its own at any failure.
  int descriptor() const { return descriptor_; }

  Value Call(const std::string& method, const Value& arguments) {
    storage::CountTraffic(storage::Remote::kCatalog, {.requests = 1});
    written_ = protocol_.writeMessageBegin(method, library::protocol::T_CALL, ++sequence_);
    Write(arguments);
    buffer_->flush();

    std::string answered;
    auto type = library::protocol::T_REPLY;
    int32_t sequence = 0;
    read_ = protocol_.readMessageBegin(answered, type, sequence);
    if (answered != method || sequence != sequence_) Reject("it is for another call");
    values_ = 0;
    Value result = Read(library::protocol::T_STRUCT, 0);
    storage::CountTraffic(storage::Remote::kCatalog,
                          {.bytes_read = read_, .bytes_written = written_});
    if (type == library::protocol::T_REPLY) return result;
    const bool is_unknown = result[2].number() == library::TApplicationException::UNKNOWN_METHOD;
    throw Error(is_unknown ? ErrorKind::kUnsupported : ErrorKind::kIo, result[1].text());
  }

 private:
  using enum Value::Kind;

  [[noreturn]] static void Reject(const std::string& reason) {
    throw library::TException("The answer makes no sense: " + reason);
  }

  static TType TypeOf(Value::Kind kind) { return static_cast<TType>(kind); }

  void Write(const Value& value) {
    const auto size = static_cast<uint32_t>(value.items_.size());
    const int64_t number = value.number_;
    switch (value.kind_) {
      case kBool:
      case kByte:
        written_ += protocol_.writeByte(static_cast<int8_t>(number));
        break;
      case kI16:
        written_ += protocol_.writeI16(static_cast<int16_t>(number));
        break;
      case kI32:
        written_ += protocol_.writeI32(static_cast<int32_t>(number));
        break;
      case kI64:
      case kDouble:
        written_ += protocol_.writeI64(number);
        break;
      case kString:
        written_ += protocol_.writeString(value.text_);
        break;
      case kMap:
        written_ +=
            protocol_.writeMapBegin(TypeOf(value.key_kind_), TypeOf(value.item_kind_), size / 2);
        break;
      case kSet:
      case kList:
        written_ += protocol_.writeListBegin(TypeOf(value.item_kind_), size);
        break;
      case kStruct:
      case kAbsent:
        break;
    }
    for (const Value& item : value.items_) {
      if (value.kind_ == kStruct) {
        written_ += protocol_.writeFieldBegin("", TypeOf(item.kind_), item.field_id_);
      }
      Write(item);
    }
    if (value.kind_ == kStruct) written_ += protocol_.writeFieldStop();
  }

  template <typename Number>
  int64_t ReadNumber(uint32_t (library::protocol::TBinaryProtocol::*read)(Number&)) {
    Number number = 0;
    read_ += (protocol_.*read)(number);
    return number;
  }

  Value Read(TType type, int depth) {
    using Protocol = library::protocol::TBinaryProtocol;
    if (depth > kDeepestValue || read_ + ++values_ * int64_t{sizeof(Value)} > kLargestAnswerBytes) {
      Reject("it is too large");
    }
    Value value(static_cast<Value::Kind>(type), 0);
    switch (value.kind_) {
      case kBool:
      case kByte:
        return {value.kind_, ReadNumber(&Protocol::readByte)};
      case kI16:
        return {value.kind_, ReadNumber(&Protocol::readI16)};
      case kI32:
        return {value.kind_, ReadNumber(&Protocol::readI32)};
      case kI64:
      case kDouble:
        return {value.kind_, ReadNumber(&Protocol::readI64)};
      case kString:
        read_ += protocol_.readString(value.text_);
        return value;
      case kStruct:
        ReadFields(value, depth + 1);
        return value;
      case kMap:
      case kSet:
      case kList:
        ReadItems(value, depth + 1);
        return value;
      default:
        Reject("it has a value of an unknown type");
    }
  }

  void ReadFields(Value& value, int depth) {
    for (std::string name;;) {
      TType type{};
      int16_t id = 0;
      read_ += protocol_.readFieldBegin(name, type, id);
      if (type == library::protocol::T_STOP) return;
      value.items_.push_back(Read(type, depth));
      value.items_.back().field_id_ = id;
    }
  }

  void ReadItems(Value& value, int depth) {
    TType key{}, item{};
    uint32_t size = 0;
    const bool is_map = value.kind_ == kMap;
    read_ += is_map ? protocol_.readMapBegin(key, item, size) : protocol_.readListBegin(item, size);
    value.key_kind_ = static_cast<Value::Kind>(key);
    value.item_kind_ = static_cast<Value::Kind>(item);
    for (; size > 0; --size) {
      if (is_map) value.items_.push_back(Read(key, depth));
      value.items_.push_back(Read(item, depth));
    }
  }

  const std::shared_ptr<library::transport::TSocket> socket_;
  const std::shared_ptr<library::transport::TBufferedTransport> buffer_;
  library::protocol::TBinaryProtocol protocol_;
  int descriptor_ = -1;
  int32_t sequence_ = 0;
  int64_t written_ = 0, read_ = 0, values_ = 0;  // Of the current call.
};

namespace {

std::unique_ptr<Wire> Connect(const Address& address, int timeout_millis) {
  // The library would print each failure that it also throws.
  static std::once_flag once;
  std::call_once(once, [] { library::GlobalOutput.setOutputFunction([](const char*) {}); });
  try {
    return std::make_unique<Wire>(address, timeout_millis);
  } catch (const library::TException& error) {
    throw Error(ErrorKind::kUnavailable, error.what());
  }
}

}  // namespace

Connection::Connection(const Address& address, int timeout_millis)
    : wire_(Connect(address, timeout_millis)) {}

Connection::~Connection() = default;

bool Connection::IsStale() const {
  pollfd watched{.fd = wire_->descriptor(), .events = POLLIN};
  return poll(&watched, 1, 0) != 0 || std::chrono::steady_clock::now() - last_used_ > kLongestIdle;
}

Value Connection::Call(const std::string& method, const Value& arguments) {
  last_used_ = std::chrono::steady_clock::now();
  const std::stop_token stop = storage::CurrentStop();
  const std::stop_callback interrupt(stop, [&] { shutdown(wire_->descriptor(), SHUT_RDWR); });
  try {
    return wire_->Call(method, arguments);
  } catch (const library::TException& error) {
    ThrowIfStopped(stop);
    throw Error(ErrorKind::kUnavailable, error.what());
  }
}

}  // namespace freshet::catalog::metastore::thrift
