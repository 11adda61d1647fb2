#include "storage/s3/streams.h"

#include <algorithm>

namespace freshet::storage::s3 {
namespace {

constexpr int64_t kBufferBytes = int64_t{64} << 10;
constexpr int64_t kLongestError = int64_t{32} << 10;

}  // namespace

BodyBuffer::int_type BodyBuffer::underflow() {
  if (next_ >= body_.size || failure_) return traits_type::eof();
  try {
    buffer_.resize(std::min(kBufferBytes, body_.size - next_));
    body_.read(next_, buffer_);
  } catch (...) {
    failure_ = std::current_exception();
    return traits_type::eof();
  }
  next_ += std::ssize(buffer_);
  setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
  return traits_type::to_int_type(buffer_.front());
}

BodyBuffer::pos_type BodyBuffer::seekoff(off_type offset, std::ios::seekdir from,
                                         std::ios::openmode which) {
  if (from == std::ios::cur) offset += next_ - (egptr() - gptr());
  if (from == std::ios::end) offset += body_.size;
  return seekpos(offset, which);
}

BodyBuffer::pos_type BodyBuffer::seekpos(pos_type position, std::ios::openmode /*which*/) {
  if (position < 0 || position > body_.size) return off_type{-1};
  next_ = position;
  setg(nullptr, nullptr, nullptr);
  return position;
}

std::streamsize AnswerBuffer::xsputn(const char* bytes, std::streamsize count) {
  try {
    if (received_ < kLongestError) {
      std::stringbuf::xsputn(bytes, std::min(count, kLongestError - received_));
    }
    if (received_ < most_) {
      take_(received_, std::string_view(bytes, std::min(count, most_ - received_)));
    }
  } catch (...) {
    failure_ = std::current_exception();
    return 0;
  }
  received_ += count;
  return count;
}

}  // namespace freshet::storage::s3
