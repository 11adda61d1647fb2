#include "work/sink/spool.h"

#include <unistd.h>

#include <algorithm>

#include "iceberg/bytes.h"

namespace freshet::work {
namespace {

constexpr int64_t kLinkBytes = sizeof(Spool::Extent);

}  // namespace

Spool::~Spool() {
  if (file_) unlink(path_.c_str());
}

Spool::Extent Spool::Add(const Runs& runs, const Extent& before) {
  std::call_once(opened_, [this] { file_.emplace(path_); });
  const std::string link = iceberg::ToLittleEndian(before);
  std::vector<std::string_view> parts = {link};
  Extent extent{.rows = runs.rows};
  for (const std::string& block : runs.blocks)
    extent.bytes += std::ssize(parts.emplace_back(block));
  extent.offset = size_.fetch_add(kLinkBytes + extent.bytes);
  file_->Write(extent.offset, parts);
  return extent;
}

std::vector<Spool::Extent> Spool::Chain(Extent last) const {
  std::vector<Extent> chain;
  while (last.bytes > 0) {
    chain.push_back(last);
    last = iceberg::FromLittleEndian<Extent>(file_->Read(last.offset, kLinkBytes));
  }
  std::ranges::reverse(chain);
  return chain;
}

Runs Spool::Read(const Extent& extent) const {
  Runs runs{.rows = extent.rows, .bytes = extent.bytes};
  runs.blocks.push_back(file_->Read(extent.offset + kLinkBytes, extent.bytes));
  return runs;
}

}  // namespace freshet::work
