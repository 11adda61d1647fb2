#pragma once

#include <string>
#include <string_view>

// Keeps passwords, keys and tokens out of what users and logs see. All of it is thread-safe.
namespace freshet {

// What is shown in a secret's place.
inline constexpr std::string_view kHiddenSecret = "******";

// From now on, Redacted hides `secret`. One of under 8 bytes is ignored, since it would blank
// ordinary words. Only the several thousand most recently remembered are kept, so that tokens may
// be renewed for ever: remember a lasting secret again whenever it is traded for a token.
void RememberSecret(std::string_view secret);

// Whether the value of a property of this name must never be shown.
bool IsSecretProperty(std::string_view key);

// A property's value as it may be shown: hidden whole, or without the password in its URI.
std::string ShownProperty(std::string_view key, std::string_view value);

// Remembers whatever ShownProperty hides.
void RememberProperty(std::string_view key, std::string_view value);

// `message` without remembered secrets, and without the passwords and signatures of any URI in it.
// This is a second line of defence: do not put a secret in a message in the first place.
std::string Redacted(std::string_view message);

}  // namespace freshet
