#pragma once

#include <cstdint>
#include <exception>
#include <sstream>
#include <streambuf>
#include <vector>

#include "storage/s3/client.h"

// The SDK moves bytes through C++ streams. These spare it a copy of the whole object.
namespace freshet::storage::s3 {

// A stream swallows exceptions, so these keep theirs.
class KeptFailure {
 public:
  void ThrowIfFailed() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 protected:
  std::exception_ptr failure_;
};

// Reads a Body, any number of times.
class BodyBuffer : public std::streambuf, public KeptFailure {
 public:
  explicit BodyBuffer(const Body& body) : body_(body) {}

 private:
  int_type underflow() override;
  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode which) override;
  pos_type seekpos(pos_type position, std::ios::openmode which) override;

  const Body& body_;
  std::vector<char> buffer_;
  int64_t next_ = 0;  // Just past what is buffered.
};

// Passes on up to `most` bytes of an answer. Keeps its start, from which the SDK reads an error.
class AnswerBuffer : public std::stringbuf, public KeptFailure {
 public:
  AnswerBuffer(const Receiver& take, int64_t most) : take_(take), most_(most) {}

  int64_t received() const { return received_; }

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override;

  const Receiver& take_;
  const int64_t most_;
  int64_t received_ = 0;
};

}  // namespace freshet::storage::s3
