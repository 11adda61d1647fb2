#include <algorithm>

#include "sql/parser.h"
#include "sql/spans.h"

namespace freshet::sql {
namespace {

struct Piece {
  size_t begin = 0;  // At the first character that is not a space.
  size_t end = 0;    // At the semicolon, or the script's end.
  bool is_empty = true;
};

Piece NextPiece(std::string_view script, size_t at) {
  while (at < script.size() && IsSpace(script[at])) ++at;
  Piece piece{.begin = at};
  while (at < script.size() && script[at] != ';') {
    const std::string_view rest = script.substr(at);
    const size_t comment = CommentLength(rest);
    if (comment == kUnclosed || (comment == 0 && !IsSpace(rest[0]))) piece.is_empty = false;
    at += std::clamp<size_t>(comment + QuotedLength(rest), 1, rest.size());
  }
  piece.end = at;
  return piece;
}

}  // namespace

std::vector<std::string_view> SplitStatements(std::string_view script) {
  std::vector<std::string_view> statements;
  for (size_t at = 0; at < script.size();) {
    const Piece piece = NextPiece(script, at);
    if (!piece.is_empty) statements.push_back(script.substr(piece.begin, piece.end - piece.begin));
    at = piece.end + 1;
  }
  return statements;
}

bool EndsStatement(std::string_view script) {
  for (size_t at = 0;;) {
    const Piece piece = NextPiece(script, at);
    if (piece.end == script.size()) return at > 0 && piece.is_empty;
    at = piece.end + 1;
  }
}

}  // namespace freshet::sql
