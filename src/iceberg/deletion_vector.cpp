#include "iceberg/deletion_vector.h"

#include <zlib.h>

#include "iceberg/bytes.h"
#include "iceberg/damage.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

constexpr std::string_view kMagic = "\xd1\xd3\x39\x64";
constexpr size_t kWordBytes = 4;
// The length, the magic number, the count of 32-bit bitmaps and the checksum.
constexpr int64_t kEmptyVectorBytes = 20;

uint32_t BigEndianWord(std::string_view bytes) {
  return std::byteswap(FromLittleEndian<uint32_t>(bytes));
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
    require(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()) ==
                BigEndianWord(bytes.substr(bytes.size() - kWordBytes)),
            "fails its checksum");
    return std::string(body.substr(kMagic.size()));
  });
}

}  // namespace freshet::iceberg
