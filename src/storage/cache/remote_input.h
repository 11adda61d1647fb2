#pragma once

#include <memory>

#include "storage/cache/versions.h"
#include "storage/input_file.h"

namespace freshet::storage::cache {

// Reads that version alone: from the caches, and what they lack from S3.
std::unique_ptr<InputFile> OpenInput(VersionPtr version);

}  // namespace freshet::storage::cache
