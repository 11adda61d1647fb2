#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <functional>
#include <string>

#include "base/error.h"
#include "base/random.h"
#include "storage/files.h"

namespace freshet::catalog {

class ScratchFolder {
 public:
  ScratchFolder() { storage::CreateFolder(path); }
  ~ScratchFolder() { storage::RemoveTree(path); }

  const std::string path = storage::Child(testing::TempDir(), "freshet-" + RandomUuid());
};

// While one exists, this process can write to no file.
class FailingWrites {
 public:
  FailingWrites() {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  ~FailingWrites() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

inline testing::AssertionResult Throws(ErrorKind kind, const std::string& text,
                                       const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).contains(text)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "threw kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "threw nothing";
}

}  // namespace freshet::catalog
