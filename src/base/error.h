#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

#include "base/format.h"

namespace freshet {

// Whose fault an error is, and so what a caller can do about it.
enum class ErrorKind {
  kSyntax,           // The statement does not parse.
  kInvalid,          // The statement, a setting or a value makes no sense.
  kUnknownDatabase,  // Also an unknown catalog.
  kUnknownTable,
  kAlreadyExists,
  kUnsupported,  // Valid, but Freshet cannot do it. The message names the feature.
  kOverflow,     // A value does not fit its type.
  kMissingFile,
  kCorrupt,  // A file exists but is not what it should be.
  kDiskFull,
  kIo,
  kDenied,          // A login or a permission was refused.
  kUnavailable,     // A service failed or did not answer, even after retries. Nothing changed.
  kOutOfMemory,     // The work may succeed in smaller pieces or with a larger lease.
  kConflict,        // A commit was refused, and nothing changed.
  kOutcomeUnknown,  // A commit may or may not have taken effect, so its files must stay.
  kCancelled,
  kInternal,  // A broken invariant: our bug.
};

// The only exception that Freshet throws. Its message is written for users and names the cause.
class Error : public std::runtime_error {
 public:
  // The message is kept as Redacted gives it.
  Error(ErrorKind kind, const std::string& message);

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <typename... Args>
[[noreturn]] void Fail(ErrorKind kind, fmt::format_string<Args...> pattern, Args&&... args) {
  throw Error(kind, FormatErased(pattern.str, fmt::make_format_args(args...)));
}

// Throws for a failed system call, as in "Cannot write /a/b: No space left on device".
[[noreturn]] void FailSystemCall(int error_number, const std::string& action);

// Checks an invariant, in release builds too. A failure ends the statement, not the process.
void Ensure(bool holds, const char* invariant,
            std::source_location where = std::source_location::current());

// The MySQL error number and SQLSTATE that StarRocks' clients expect for this kind.
int ErrorNumber(ErrorKind kind);
const char* SqlState(ErrorKind kind);

}  // namespace freshet
