#pragma once

#include <memory>
#include <orc/OrcFile.hh>
#include <string>

#include "base/error.h"
#include "storage/input_file.h"

namespace freshet::scan::formats {

// A storage::InputFile for ORC's library.
class OrcInput : public orc::InputStream {
 public:
  explicit OrcInput(std::string location)
      : location_(std::move(location)), file_(storage::InputFile::Open(location_)) {}

  uint64_t getLength() const override { return file_->size(); }
  uint64_t getNaturalReadSize() const override { return 128 << 10; }
  const std::string& getName() const override { return location_; }

  void read(void* buffer, uint64_t length, uint64_t offset) override {
    if (offset > getLength() ||
        file_->Read(static_cast<int64_t>(offset), {static_cast<char*>(buffer), length}) < length) {
      Fail(ErrorKind::kCorrupt, "it ends too early");
    }
  }

 private:
  const std::string location_;
  const std::unique_ptr<storage::InputFile> file_;
};

}  // namespace freshet::scan::formats
