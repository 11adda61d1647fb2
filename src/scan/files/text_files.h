#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "scan/files/files_source.h"
#include "scan/files/sampling.h"
#include "scan/text/text_source.h"

namespace freshet::scan::files {

// A later record that does not fit the sampled columns is malformed: see Reader::bad_record_notes.
class TextFiles : public FilesSource {
 public:
  TextFiles(FileSet files, text::TextFormat format, const Sampling& sampling,
            int64_t max_record_bytes);

  // Adds a column that shows the field of `column` in another way, and returns its index. Nothing
  // if that column is from the paths.
  std::optional<int> Add(int column, text::TextColumn::Kind kind, Type type);

 private:
  std::string ReadOwn(Reader& reader, const std::vector<int>& wanted, Range range,
                      int64_t& bytes) const override;

  text::TextInput input_;
  std::map<int, text::TextColumn> shown_;  // By column.
};

}  // namespace freshet::scan::files
