#include "scan/open_source.h"

#include "scan/formats/description.h"
#include "scan/formats/foreign_files.h"
#include "scan/packed_rows.h"
#include "scan/position_cache.h"
#include "scan/records/sources.h"
#include "scan/text/description.h"
#include "scan/text/text_source.h"
#include "scan/wide/wide_files.h"

namespace freshet::scan {

std::unique_ptr<engine::RowSource> OpenSource(const std::string& description, int64_t memory_bytes,
                                              const std::string& spill_folder) {
  if (description.starts_with(text::kDescriptionPrefix)) {
    return text::OpenText(description, memory_bytes);
  }
  if (description.starts_with(kWidePrefix)) {
    return OpenWideFiles(description, memory_bytes, spill_folder);
  }
  if (description.starts_with(kPackedPrefix)) return OpenPackedRows(description);
  if (description.starts_with(records::kDescriptionPrefix)) {
    return records::OpenRecords(description, memory_bytes);
  }
  return OpenForeignFiles(description, memory_bytes);
}

const engine::Readers kReaders = {OpenSource, MarkDeletes};

std::vector<std::string> FilesOfSource(const std::string& description) {
  if (description.starts_with(text::kDescriptionPrefix)) {
    return text::ParseDescription(description).input.paths;
  }
  if (description.starts_with(kWidePrefix)) return WideFilePaths(description);
  if (description.starts_with(kPackedPrefix)) return PackedRowPaths(description);
  if (description.starts_with(records::kDescriptionPrefix)) {
    return records::PathsOfRecords(description);
  }
  std::vector<std::string> paths;
  for (ForeignFile& file : formats::ParseDescription(description).files) {
    paths.push_back(std::move(file.path));
  }
  return paths;
}

}  // namespace freshet::scan
