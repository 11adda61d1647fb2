#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include <memory>
#include <string>

namespace freshet::scan {

// A storage::InputFile for Arrow's readers. It throws Error rather than give a status, which they
// would report as damage. `pool` must outlive it.
std::shared_ptr<arrow::io::RandomAccessFile> OpenForArrow(const std::string& location,
                                                          arrow::MemoryPool& pool);

}  // namespace freshet::scan
