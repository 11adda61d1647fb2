#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/random.h"
#include "storage/files.h"

namespace freshet::storage {

// A new folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() { CreateFolder(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { RemoveTree(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return Child(path_, name); }

 private:
  std::string path_ = Child(testing::TempDir(), "freshet-" + RandomUuid());
};

}  // namespace freshet::storage
