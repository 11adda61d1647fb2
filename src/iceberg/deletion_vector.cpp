#include "iceberg/deletion_vector.h"

#include <zlib.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "iceberg/bytes.h"
#include "iceberg/damage.h"
#include "iceberg/json.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

constexpr std::string_view kMagic = "\xd1\xd3\x39\x64";
constexpr std::string_view kPuffinMagic = "PFA1";
constexpr int kRowPositionFieldId = 2147483645;
constexpr size_t kWordBytes = 4;
// The length, the magic number, the count of 32-bit bitmaps and the checksum.
constexpr int64_t kEmptyVectorBytes = 20;

uint32_t BigEndianWord(std::string_view bytes) {
  return std::byteswap(FromLittleEndian<uint32_t>(bytes));
}

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string Blob(const NewVector& vector) {
  const std::string body = std::string(kMagic) + vector.bitmap;
  Ensure(std::in_range<int32_t>(body.size()), "a vector's length fits its field");
  return ToLittleEndian(std::byteswap(static_cast<uint32_t>(body.size()))) + body +
         ToLittleEndian(std::byteswap(Checksum(body)));
}

std::string PuffinFooter(std::span<const DataFile> vectors) {
  Json footer;
  Json& blobs = footer["blobs"] = Json::array();
  for (const DataFile& vector : vectors) {
    Json& blob = blobs.emplace_back();
    blob["type"] = "deletion-vector-v1";
    blob["fields"].push_back(kRowPositionFieldId);
    blob["snapshot-id"] = blob["sequence-number"] = -1;  // Not known before the commit.
    blob["offset"] = *vector.content_offset;
    blob["length"] = vector.content_size;
    blob["properties"]["referenced-data-file"] = *vector.referenced_data_file;
    blob["properties"]["cardinality"] = std::to_string(vector.record_count);
  }
  const std::string json = PrintJson(footer);
  constexpr uint32_t kFlags = 0;
  return Format("{0}{1}{2}{3}{0}", kPuffinMagic, json,
                ToLittleEndian(static_cast<uint32_t>(json.size())), ToLittleEndian(kFlags));
}

}  // namespace

std::string ReadDeletionVector(const DataFile& vector, const std::string& location) {
  const int64_t offset = vector.content_offset.value();
  return NamingFile("deletion vector file", location, [&] {
    const auto require = [&](bool holds, std::string_view fault) {
      if (!holds) Fail(ErrorKind::kCorrupt, "the vector at offset {} {}", offset, fault);
    };
    require(offset >= 0 && vector.content_size >= kEmptyVectorBytes, "has no valid extent");
    const std::string blob = storage::ReadRange(location, offset, vector.content_size);
    require(std::ssize(blob) == vector.content_size, "ends too early");
    const std::string_view bytes = blob;
    const std::string_view body = bytes.substr(kWordBytes, bytes.size() - 2 * kWordBytes);
    require(BigEndianWord(bytes) == body.size(), "is not as long as its manifest says");
    require(body.starts_with(kMagic), "has the wrong magic number");
    require(Checksum(body) == BigEndianWord(bytes.substr(bytes.size() - kWordBytes)),
            "fails its checksum");
    return std::string(body.substr(kMagic.size()));
  });
}

std::vector<DataFile> WriteDeletionVectors(const std::string& location,
                                           std::span<const NewVector> vectors) {
  std::string bytes(kPuffinMagic);
  std::vector<DataFile> entries;
  entries.reserve(vectors.size());
  for (const NewVector& vector : vectors) {
    const std::string blob = Blob(vector);
    entries.push_back({.content = FileContent::kPositionDeletes,
                       .path = location,
                       .format = "PUFFIN",
                       .spec_id = vector.data_file->spec_id,
                       .partition = vector.data_file->partition,
                       .record_count = vector.cardinality,
                       .referenced_data_file = vector.data_file->path,
                       .content_offset = std::ssize(bytes),
                       .content_size = std::ssize(blob)});
    bytes += blob;
  }
  bytes += PuffinFooter(entries);
  for (DataFile& entry : entries) entry.size_bytes = std::ssize(bytes);
  storage::WriteFile(location, bytes);
  return entries;
}

}  // namespace freshet::iceberg
