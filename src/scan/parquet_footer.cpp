#include "scan/parquet_footer.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/value.h"
#include "iceberg/bytes.h"
#include "scan/thrift.h"

// The numbers in this file are the field ids and enum values of Parquet's parquet.thrift.
namespace freshet::scan {
namespace {

using enum StoredKind;

constexpr int kSchemaField = 2, kRowsField = 3, kRowGroupsField = 4;
constexpr int kMaxDepth = 200;

// A column or a group. A schema lists them depth first.
struct Element {
  StoredColumn column;  // Without children.
  int64_t child_count = 0;
  bool is_repeated = false;
  bool is_required = true;
  bool is_leaf = false;
};

StoredKind PhysicalKind(int64_t type) {
  static constexpr StoredKind kKinds[] = {kBoolean, kInteger, kInteger, kTimestamp,
                                          kFloat,   kDouble,  kBytes,   kBytes};
  return type >= 0 && type < std::ssize(kKinds) ? kKinds[type] : kOther;
}

StoredKind ConvertedKind(int64_t type) {
  static constexpr StoredKind kKinds[] = {
      kText,    kMap,     kMap,       kList,      kText,    kDecimal, kDate,
      kTime,    kTime,    kTimestamp, kTimestamp, kInteger, kInteger, kInteger,
      kInteger, kInteger, kInteger,   kInteger,   kInteger, kText,    kBytes};
  return type >= 0 && type < std::ssize(kKinds) ? kKinds[type] : kOther;
}

StoredKind ReadTimestampKind(ThriftReader& in) {
  bool is_zoned = false, has_nanos = false;
  in.Struct([&](int field) {
    if (field == 1) is_zoned = in.Flag();
    if (field != 2) return false;
    in.Struct([&](int unit) {
      has_nanos = unit == 3;
      return false;
    });
    return true;
  });
  if (is_zoned) return kZonedTimestamp;
  return has_nanos ? kNanoTimestamp : kTimestamp;
}

// Gives a kind only where a converted type would not say enough. DuckDB ignores the rest too.
std::optional<StoredKind> ReadLogicalKind(ThriftReader& in) {
  std::optional<StoredKind> kind;
  in.Struct([&](int type) {
    if (type == 7) kind = kTime;
    if (type == 11) kind = kNull;
    if (type == 14) kind = kUuid;
    if (type >= 15) kind = kOther;
    if (type != 8) return false;
    kind = ReadTimestampKind(in);
    return true;
  });
  return kind;
}

Element ReadElement(ThriftReader& in) {
  Element element;
  std::optional<StoredKind> physical, converted, logical;
  bool is_long = false, is_unsigned = false;
  in.Struct([&](int field) {
    if (field == 1) {
      const int64_t type = in.Integer();
      physical = PhysicalKind(type);
      is_long = type == 2;
    } else if (field == 3) {
      const int64_t repetition = in.Integer();
      element.is_required = repetition == 0;
      element.is_repeated = repetition == 2;
    } else if (field == 4) {
      element.column.name = in.Bytes();
    } else if (field == 5) {
      element.child_count = in.Integer();
    } else if (field == 6) {
      const int64_t type = in.Integer();
      converted = ConvertedKind(type);
      is_unsigned = type == 13 || type == 14;  // The narrower ones fit an int.
    } else if (field == 8) {
      element.column.precision = static_cast<int>(in.Integer());
    } else if (field == 7) {
      element.column.scale = static_cast<int>(in.Integer());
    } else if (field == 9) {
      // Some writers put -1 for no id.
      if (const int id = static_cast<int>(in.Integer()); id >= 0) element.column.id = id;
    } else if (field == 10) {
      logical = ReadLogicalKind(in);
    } else {
      return false;
    }
    return true;
  });
  const bool is_group = element.child_count > 0;
  element.is_leaf = !is_group && physical;
  element.column.kind =
      logical.value_or(converted.value_or(is_group ? kStruct : physical.value_or(kOther)));
  if (!is_group && element.column.kind >= kStruct) element.column.kind = kOther;
  if (element.column.kind == kInteger) element.column.precision = (is_long ? 19 : 10) + is_unsigned;
  return element;
}

struct Node {
  Element element;
  std::vector<Node> children;
};

Node TakeTree(std::span<Element>& rest, int depth) {
  if (rest.empty()) Fail(ErrorKind::kCorrupt, "its schema ends too early");
  if (depth > kMaxDepth) Fail(ErrorKind::kUnsupported, "its columns are nested too deeply");
  Node node{std::move(rest.front())};
  rest = rest.subspan(1);
  for (int64_t i = 0; i < node.element.child_count; ++i) {
    node.children.push_back(TakeTree(rest, depth + 1));
  }
  return node;
}

// Numbers the leaves below `parent`, from its first, and works out the levels.
void NumberLeaves(Node& parent) {
  StoredColumn& around = parent.element.column;
  around.end_leaf = around.first_leaf + (parent.element.is_leaf ? 1 : 0);
  for (Node& child : parent.children) {
    StoredColumn& column = child.element.column;
    column.first_leaf = around.end_leaf;
    column.defined = static_cast<int16_t>(around.defined + (child.element.is_required ? 0 : 1));
    column.repeated = static_cast<int16_t>(around.repeated + (child.element.is_repeated ? 1 : 0));
    NumberLeaves(child);
    around.end_leaf = column.end_leaf;
  }
}

StoredColumn AsColumn(const Node& node);

// Older writers leave out the middle one of a list's three levels.
bool IsElementItself(const Node& repeated, const std::string& list_name) {
  const std::string& name = repeated.element.column.name;
  return repeated.children.size() != 1 || repeated.children.front().element.is_repeated ||
         name == "array" || name == list_name + "_tuple";
}

// One occurrence of the node, whether or not it is repeated.
StoredColumn AsValue(const Node& node) {
  StoredColumn column = node.element.column;
  if (column.kind == kStruct) {
    for (const Node& child : node.children) column.children.push_back(AsColumn(child));
    column.is_unwrapped = node.element.is_repeated && node.children.size() == 1;
  } else if (column.kind == kList || column.kind == kMap) {
    const Node& repeated = node.children.front();
    if (node.children.size() != 1 || !repeated.element.is_repeated ||
        (column.kind == kMap && repeated.children.size() != 2)) {
      column.kind = kOther;
    } else if (column.kind == kList && IsElementItself(repeated, column.name)) {
      column.children.push_back(AsValue(repeated));
    } else {
      for (const Node& child : repeated.children) column.children.push_back(AsColumn(child));
    }
  }
  return column;
}

StoredColumn AsColumn(const Node& node) {
  if (!node.element.is_repeated) return AsValue(node);
  const StoredColumn& own = node.element.column;
  return {.name = own.name,
          .id = own.id,
          .kind = kList,
          .children = {AsValue(node)},
          .first_leaf = own.first_leaf,
          .end_leaf = own.end_leaf,
          .defined = static_cast<int16_t>(own.defined - 1),
          .repeated = static_cast<int16_t>(own.repeated - 1)};
}

ParquetFooter ParseFooter(std::string_view bytes) {
  ThriftReader in(bytes);
  std::optional<std::string_view> schema;
  std::optional<int64_t> rows;
  in.Struct([&](int field) {
    if (field == kSchemaField) {
      in.List([&] { in.Struct([](int) { return false; }); });
      schema = bytes.substr(0, bytes.size() - in.rest().size());
    } else if (field == kRowsField) {
      rows = in.Integer();
    } else {
      return false;
    }
    if (schema && rows) in.Stop();
    return true;
  });
  if (!schema || !rows) Fail(ErrorKind::kCorrupt, "its footer lacks a schema or a row count");
  return {*rows, std::string(*schema)};
}

// Statistics.
void ReadIntegerBounds(ThriftReader& in, RowGroupSize& group) {
  in.Struct([&](int field) {
    if (field != 5 && field != 6) return false;
    if (const std::string_view bytes = in.Bytes(); bytes.size() == sizeof(int64_t))
      (field == 5 ? group.greatest : group.least) = iceberg::FromLittleEndian<int64_t>(bytes);
    return true;
  });
}

// A ColumnChunk, by its ColumnMetaData. Pages lie before `footer_start`.
void AddChunk(ThriftReader& in, int64_t footer_start, bool is_bounded, RowGroupSize& group) {
  int64_t bytes = 0, stored_bytes = 0, data_start = 0, dictionary_start = 0;
  in.Struct([&](int field) {
    if (field != 3) return false;
    in.Struct([&](int inner) {
      if (inner == 12 && is_bounded) {
        ReadIntegerBounds(in, group);
        return true;
      }
      if (inner == 6) bytes = in.Integer();
      if (inner == 7) stored_bytes = in.Integer();
      if (inner == 9) data_start = in.Integer();
      if (inner == 11) dictionary_start = in.Integer();
      return inner == 6 || inner == 7 || inner == 9 || inner == 11;
    });
    return true;
  });
  // Some writers give a dictionary that is not there the offset 0.
  const int64_t start = dictionary_start > 0 ? std::min(dictionary_start, data_start) : data_start;
  const bool is_inside = start >= 0 && stored_bytes >= 0 && stored_bytes <= footer_start - start;
  group.leaf_bytes.push_back(bytes);
  group.leaf_ranges.push_back(is_inside ? storage::ByteRange{start, start + stored_bytes}
                                        : storage::ByteRange{});
}

RowGroupSize ReadRowGroup(ThriftReader& in, int64_t footer_start,
                          std::optional<size_t> bounded_leaf) {
  RowGroupSize group;
  in.Struct([&](int field) {
    if (field == 1)
      in.List([&] { AddChunk(in, footer_start, group.leaf_bytes.size() == bounded_leaf, group); });
    if (field == 3) group.rows = in.Integer();
    return field == 1 || field == 3;
  });
  return group;
}

// Where the footer starts, and its length.
std::pair<int64_t, int64_t> FindFooter(storage::InputFile& file) {
  constexpr int64_t kMagicBytes = 4, kTailBytes = 8;
  const int64_t size = file.size();
  if (size < kMagicBytes + kTailBytes) Fail(ErrorKind::kCorrupt, "it is too short for Parquet");
  const std::string tail = file.ReadRange(size - kTailBytes, kTailBytes);
  if (tail.ends_with("PARE")) Fail(ErrorKind::kUnsupported, "it is encrypted");
  if (!tail.ends_with("PAR1")) Fail(ErrorKind::kCorrupt, "it does not end as Parquet does");
  const int64_t length = iceberg::FromLittleEndian<uint32_t>(tail);
  const int64_t start = size - kTailBytes - length;
  if (start < kMagicBytes) Fail(ErrorKind::kCorrupt, "its footer is longer than the file");
  return {start, length};
}

}  // namespace

ParquetFooter ReadParquetFooter(const std::string& location) {
  return FooterReader(location).Footer();
}

std::vector<RowGroupSize> ReadRowGroupSizes(const std::string& location,
                                            std::optional<size_t> bounded_leaf) {
  return FooterReader(location).RowGroups(bounded_leaf);
}

FooterReader::FooterReader(const std::string& location)
    : file_(storage::InputFile::Open(location)) {
  std::tie(start_, length_) = FindFooter(*file_);
}

std::string_view FooterReader::FirstBytes(int64_t count) {
  if (std::ssize(bytes_) < count) bytes_ = file_->ReadRange(start_, count);
  return bytes_;
}

ParquetFooter FooterReader::Footer() {
  constexpr int64_t kUsualSchemaBytes = 16 << 10;
  // What is wanted comes before the row groups, which may take megabytes.
  for (int64_t wanted = kUsualSchemaBytes;; wanted *= 8) {
    try {
      return ParseFooter(FirstBytes(std::min(wanted, length_)));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt || wanted >= length_ || wanted > 1 << 26) throw;
    }
  }
}

std::vector<RowGroupSize> FooterReader::RowGroups(std::optional<size_t> bounded_leaf) {
  ThriftReader in(FirstBytes(length_));
  std::vector<RowGroupSize> groups;
  std::optional<int64_t> rows;
  in.Struct([&](int field) {
    if (field == kRowsField) rows = in.Integer();
    if (field == kRowGroupsField)
      in.List([&] { groups.push_back(ReadRowGroup(in, start_, bounded_leaf)); });
    return field == kRowsField || field == kRowGroupsField;
  });
  Int128 sum = 0;
  for (const RowGroupSize& group : groups)
    sum += group.rows < 0 ? Int128{INT64_MAX} + 1 : group.rows;
  if (sum != rows) Fail(ErrorKind::kCorrupt, "its row groups do not add up to its row count");
  return groups;
}

std::vector<StoredColumn> ParseParquetSchema(std::string_view schema) {
  ThriftReader in(schema);
  std::vector<Element> elements;
  in.Struct([&](int field) {
    if (field != kSchemaField) return false;
    in.List([&] { elements.push_back(ReadElement(in)); });
    in.Stop();
    return true;
  });
  std::span<Element> rest = elements;
  Node root = TakeTree(rest, 0);
  NumberLeaves(root);
  std::vector<StoredColumn> columns;
  columns.reserve(root.children.size());
  for (const Node& node : root.children) columns.push_back(AsColumn(node));
  return columns;
}

}  // namespace freshet::scan
