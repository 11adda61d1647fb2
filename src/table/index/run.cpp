#include "table/index/run.h"

#include <fcntl.h>

#include "base/error.h"
#include "iceberg/bytes.h"
#include "storage/descriptor.h"

namespace freshet::table::index {
namespace {

// A run of any other format counts as damaged, so change this with it or with packed rows.
constexpr uint64_t kRunFormat = 0x31'6e'75'72'68'73'72'66;

// The table's location, the files and a digest of it all follow.
struct FixedHeader {
  uint64_t format, salt;
  Digest128 shelf;
  int64_t buckets, entries, bytes;
  uint32_t table_bytes, files;
};
static_assert(std::has_unique_object_representations_v<FixedHeader>);

int64_t HeaderBytes(size_t table_bytes, size_t files) {
  return static_cast<int64_t>(sizeof(FixedHeader) + table_bytes + (files + 1) * sizeof(Digest128));
}

}  // namespace

Run Run::Load(const std::string& path) {
  const storage::Descriptor file(path, O_RDONLY);
  std::string header(sizeof(FixedHeader), '\0');
  file.Read(0, header);
  const auto fixed = iceberg::FromLittleEndian<FixedHeader>(header);
  if (fixed.format != kRunFormat || fixed.bytes != file.Size() || fixed.table_bytes > UINT16_MAX ||
      fixed.files > Entry::kMostFiles) {
    FailDamagedRun(path);
  }
  header.resize(HeaderBytes(fixed.table_bytes, fixed.files));
  file.Read(0, header);
  Run run{.path = path,
          .shelf = fixed.shelf,
          .table = header.substr(sizeof fixed, fixed.table_bytes),
          .buckets = fixed.buckets,
          .entries = fixed.entries,
          .bytes = fixed.bytes,
          .salt = fixed.salt};
  std::string_view files = std::string_view(header).substr(sizeof fixed + fixed.table_bytes);
  for (; run.files.size() < fixed.files; files.remove_prefix(sizeof(Digest128))) {
    run.files.push_back(iceberg::FromLittleEndian<Digest128>(files));
  }
  if (run.Header() != header) FailDamagedRun(path);
  return run;
}

std::string Run::Header() const {
  std::string header = iceberg::ToLittleEndian(
      FixedHeader{kRunFormat, salt, shelf, buckets, entries, bytes,
                  static_cast<uint32_t>(table.size()), static_cast<uint32_t>(files.size())});
  header += table;
  for (const Digest128 file : files) header += iceberg::ToLittleEndian(file);
  return header + iceberg::ToLittleEndian(DigestOf(header));
}

uint64_t Run::FirstKeyOf(int64_t bucket) const {
  const auto count = static_cast<uint64_t>(buckets);
  return static_cast<uint64_t>(((static_cast<Digest128>(bucket) << 64) + count - 1) / count);
}

int64_t Run::OffsetOfOffset(int64_t bucket) const {
  return HeaderBytes(table.size(), files.size()) + bucket * int64_t{sizeof(int64_t)};
}

uint64_t Run::Checksum(int64_t bucket, std::string_view its_entries) const {
  return static_cast<uint64_t>(DigestOf(its_entries)) ^ (salt + bucket);
}

void FailDamagedRun(const std::string& path) {
  Fail(ErrorKind::kCorrupt, "The index file {} is damaged", path);
}

}  // namespace freshet::table::index
