#include "sql/secrets.h"

#include "base/error.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "sql/lexer.h"
#include "sql/quote.h"

namespace freshet::sql {

std::string WithoutSecrets(std::string_view text) {
  std::vector<Token> tokens;
  try {
    tokens = Tokenize(text, {}).tokens;
  } catch (const Error&) {
    return Redacted(text);
  }
  std::string shown;
  const char* copied_to = text.begin();
  for (size_t i = 2; i < tokens.size(); ++i) {
    const Token& key = tokens[i - 2];
    const Token& value = tokens[i];
    if (key.kind != TokenKind::kString || tokens[i - 1].text != "=") continue;
    if (value.kind != TokenKind::kString && value.kind != TokenKind::kNumber) continue;
    const std::string shown_value = ShownProperty(Trim(key.value), value.value);
    if (shown_value == value.value) continue;
    shown.append(copied_to, value.text.begin()).append(QuoteString(shown_value));
    copied_to = value.text.end();
  }
  return shown.append(copied_to, text.end());
}

}  // namespace freshet::sql
