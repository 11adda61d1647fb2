#include <gtest/gtest.h>

#include "iceberg/avro/container.h"
#include "iceberg/bytes.h"
#include "storage/fails.h"

namespace freshet::iceberg::avro {
namespace {

std::string Container(const std::string& schema, const std::string& codec,
                      const std::string& block) {
  const std::string marker(16, 's');
  Encoder out;
  out.Fixed("Obj\x01");
  out.Array(Header{{"avro.schema", schema}, {"avro.codec", codec}}, [&](const auto& entry) {
    out.Bytes(entry.first);
    out.Bytes(entry.second);
  });
  out.Fixed(marker);
  out.Long(1);
  out.Bytes(block);
  out.Fixed(marker);
  return out.bytes();
}

void SkipAll(const std::string& bytes) {
  FileReader file(bytes, {});
  while (Decoder* in = file.Next()) in->Skip(file.schema());
}

// Each block is the string "iceberg", as the codec's reference library packs it.
TEST(Avro, ReadsEveryCodec) {
  for (const auto& [codec, hex] : {std::pair{"null", "0e69636562657267"},
                                   {"deflate", "e3cb4c4e4d4a2d4a0700"},
                                   {"snappy", "081c0e69636562657267a0d89868"},
                                   {"zstandard", "28b52ffd20084100000e69636562657267"}}) {
    const std::string block = *FromHex(hex);
    FileReader file(Container(R"("string")", codec, block), {});
    EXPECT_EQ(file.Next()->Bytes(file.schema()), "iceberg") << codec;
    EXPECT_EQ(file.Next(), nullptr);
    for (size_t size = 0; size < block.size(); ++size) {
      const std::string cut = Container(R"("string")", codec, block.substr(0, size));
      EXPECT_TRUE(Fails(ErrorKind::kCorrupt, "", [&] { SkipAll(cut); })) << codec << size;
    }
  }
  EXPECT_TRUE(
      Fails(ErrorKind::kUnsupported, "'xz'", [] { SkipAll(Container(R"("int")", "xz", "a")); }));
}

TEST(Avro, TakesIdsFromTheSchemaBeforeNames) {
  constexpr NamedId kIds[] = {{"a", 1}, {"b", 2}};
  const Node record = ParseSchema(R"({"type":"record","name":"r","fields":[
      {"name":"a","type":{"type":"fixed","name":"f","size":3},"field-id":7},
      {"name":"b","type":["null","f"]},{"name":"c","type":"int"}]})",
                                  kIds);
  EXPECT_EQ(record.children[0].id, 7);
  EXPECT_EQ(record.children[1].id, 2);
  EXPECT_EQ(record.children[1].children[1].size, 3);
  EXPECT_EQ(record.children[2].id, -1);
}

TEST(Avro, ReadsArrayBlocksThatGiveTheirSize) {
  const Node type = ParseSchema(R"({"type":"array","items":"long"})", {});
  const std::string bytes = *FromHex("0304020302800100");
  Decoder in(bytes);
  std::vector<int64_t> numbers;
  in.ForEachItem(type, [&](const Node& item) { numbers.push_back(*in.Long(item)); });
  EXPECT_EQ(numbers, (std::vector<int64_t>{1, -2, 64}));
}

TEST(Avro, RefusesEndlessInput) {
  EXPECT_TRUE(Fails(ErrorKind::kCorrupt, "recursive", [] {
    ParseSchema(R"({"type":"record","name":"r","fields":[{"name":"a","type":"r"}]})", {});
  }));
  EXPECT_TRUE(Fails(ErrorKind::kCorrupt, "empty", [] {
    SkipAll(Container(R"({"type":"array","items":"null"})", "null", *FromHex("feffffff0700")));
  }));
}

TEST(Avro, MakesNamesLegal) {
  EXPECT_EQ(LegalName("a b"), "a_x20b");
  EXPECT_EQ(LegalName("1st"), "_1st");
}

}  // namespace
}  // namespace freshet::iceberg::avro
