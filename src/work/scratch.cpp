#include "work/scratch.h"

#include <filesystem>

#include "base/error.h"
#include "base/random.h"

namespace freshet::work {
namespace {

namespace fs = std::filesystem;

// Files and folders may vanish at any step, and then count as empty.
int64_t BytesUnder(const fs::path& folder) {
  int64_t bytes = 0;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->is_directory(ignored)) {
      bytes += BytesUnder(entry->path());
    } else if (const auto size = entry->file_size(ignored); !ignored) {
      bytes += static_cast<int64_t>(size);
    }
  }
  return bytes;
}

}  // namespace

Scratch::Scratch(const std::string& parent) : path_(parent + "/" + RandomUuid()) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) FailSystemCall(error.value(), "create the spill folder " + path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

int64_t Scratch::Bytes() const { return BytesUnder(path_); }

}  // namespace freshet::work
