#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/row_source.h"

namespace freshet::scan {

// The engine::SourceOpener for every query that this folder builds.
std::unique_ptr<engine::RowSource> OpenSource(const std::string& description, int64_t memory_bytes,
                                              const std::string& spill_folder);

extern const engine::Readers kReaders;

// The locations that such a source reads. One may come several times.
std::vector<std::string> FilesOfSource(const std::string& description);

}  // namespace freshet::scan
