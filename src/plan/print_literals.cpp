// The part of the printer that turns names, types and values into SQL. All user text passes here.

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"

namespace freshet::plan {
namespace {

bool IsUtf8(std::string_view text) {
  static constexpr char32_t kLeastForLength[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i]);
    if (lead < 0x80) {
      ++i;
      continue;
    }
    const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF7 || i + length > text.size()) return false;
    char32_t code = lead & (0x7FU >> length);
    for (const char next : text.substr(i + 1, length - 1)) {
      const auto byte = static_cast<unsigned char>(next);
      if ((byte & 0xC0) != 0x80) return false;
      code = code << 6 | (byte & 0x3FU);
    }
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < kLeastForLength[length] || code > 0x10FFFF || is_surrogate) return false;
    i += length;
  }
  return true;
}

std::string PrintBytes(std::string_view bytes) {
  std::string sql = "from_hex('";
  for (const char byte : bytes) sql += Format("{:02x}", static_cast<unsigned char>(byte));
  return sql + "')";
}

}  // namespace

std::string ColumnName(ColumnId id) { return Format("c{}", id); }

std::string MemberName(size_t position) { return Format("m{}", position); }

std::string PrintType(Type type) {
  const std::vector<Member>& members = type.Members();
  switch (type.kind) {
    case TypeKind::kArray:
      return PrintType(members[0].type) + "[]";
    case TypeKind::kMap:
      return Format("MAP({}, {})", PrintType(members[0].type), PrintType(members[1].type));
    case TypeKind::kStruct:
      return Format("STRUCT({})", freshet::Join(members, ", ", [&](const Member& member) {
                      return MemberName(&member - members.data()) + " " + PrintType(member.type);
                    }));
    case TypeKind::kNull:
      return "BOOLEAN";
    case TypeKind::kInt:
      return "INTEGER";
    case TypeKind::kLargeInt:
      return "HUGEINT";
    case TypeKind::kDateTime:
      return "TIMESTAMP";
    case TypeKind::kVarchar:
    case TypeKind::kJson:
      return "VARCHAR";
    case TypeKind::kVarbinary:
    case TypeKind::kBitmap:
    case TypeKind::kHll:
    case TypeKind::kPercentile:
      return "BLOB";
    default:
      return TypeName(type);
  }
}

std::string QuoteString(std::string_view text) {
  if (!IsUtf8(text)) Fail(ErrorKind::kInvalid, "A string is not valid UTF-8");
  // DuckDB would take a zero byte for the end of the statement.
  if (text.contains('\0')) return Format("decode({})", PrintBytes(text));
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

std::string PrintLiteral(const Value& value, Type type) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (IsNull(value)) return Format("CAST(NULL AS {})", PrintType(type));
  Ensure(!type.IsNested(), "the only nested literal is NULL");
  if (type.IsBytes()) return PrintBytes(std::get<std::string>(value));
  return Format("CAST({} AS {})", QuoteString(FormatValue(value, type)), PrintType(type));
}

}  // namespace freshet::plan
