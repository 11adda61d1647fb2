#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "work/sink/layout.h"
#include "work/sink/row_group.h"
#include "work/unit.h"

namespace freshet::work {

// What the files of one write share.
struct FileFormat {
  const Layout& layout;
  std::string codec;   // As CheckCodec returns it.
  std::string folder;  // A local one.
  int64_t target_bytes = 0;
  bool will_be_synced = false;
};

// The files of one partition, which are filled one after the other. Between calls it holds only
// their footers, and no open file.
class ParquetFiles {
 public:
  explicit ParquetFiles(const FileFormat& format);
  ~ParquetFiles();

  // Thread-safe.
  void AddRowGroup(const EncodedRowGroup& group);

  // Gives the files with their local paths and no partition.
  std::vector<WrittenFile> Finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::work
