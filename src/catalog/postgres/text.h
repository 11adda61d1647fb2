#pragma once

#include <string>
#include <string_view>

// PostgreSQL's text holds neither NUL nor broken UTF-8, but a label or an error message may. Such a
// byte, and the byte 1, is stored as the byte 1 and two hex digits.
namespace freshet::catalog {

std::string ToPostgresText(std::string_view bytes);
std::string FromPostgresText(std::string_view text);

}  // namespace freshet::catalog
