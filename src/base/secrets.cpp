#include "base/secrets.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/percent.h"
#include "base/strings.h"

namespace freshet {
namespace {

constexpr size_t kShortestSecret = 8;
constexpr size_t kNowhere = std::string_view::npos;

// The secrets that were added last, found by their first bytes.
class RecentSecrets {
 public:
  void Add(std::string_view secret) {
    constexpr size_t kMostBytes = 2 << 20;
    constexpr size_t kMostSecrets = 4096;
    if (secret.size() < kShortestSecret) return;
    const std::scoped_lock lock(mutex_);
    Forget(secret);
    const std::string& kept = by_age_.emplace_back(secret);
    by_start_.emplace(Start(kept), std::prev(by_age_.end()));
    bytes_ += kept.size();
    while (by_age_.size() > kMostSecrets || (bytes_ > kMostBytes && by_age_.size() > 1)) {
      Forget(by_age_.front());
    }
  }

  // Marks each byte of `text` that belongs to a secret.
  void Mark(std::string_view text, std::vector<bool>& is_hidden) {
    const std::scoped_lock lock(mutex_);
    for (size_t at = 0; !by_age_.empty() && at + kShortestSecret <= text.size(); ++at) {
      const std::string_view rest = text.substr(at);
      for (auto [entry, end] = by_start_.equal_range(Start(rest)); entry != end; ++entry) {
        if (!rest.starts_with(*entry->second)) continue;
        std::fill_n(is_hidden.begin() + static_cast<ptrdiff_t>(at), entry->second->size(), true);
      }
    }
  }

 private:
  static std::string_view Start(std::string_view text) { return text.substr(0, kShortestSecret); }

  void Forget(std::string_view secret) {
    for (auto [entry, end] = by_start_.equal_range(Start(secret)); entry != end; ++entry) {
      const auto kept = entry->second;
      if (*kept != secret) continue;
      bytes_ -= kept->size();
      by_start_.erase(entry);
      by_age_.erase(kept);
      return;
    }
  }

  std::mutex mutex_;
  std::list<std::string> by_age_;
  std::unordered_multimap<std::string_view, std::list<std::string>::iterator> by_start_;
  size_t bytes_ = 0;
};

// Apart, so that renewed tokens never push out a password.
struct Secrets {
  RecentSecrets of_properties, others;
};

// Never destroyed, since threads may log while the process exits.
Secrets& Remembered() {
  static auto* const secrets = new Secrets;
  return *secrets;
}

// `rest` follows "://". A password may hold a slash or an at sign that should have been escaped.
std::string_view UserPassword(std::string_view rest) {
  const size_t colon = rest.find_first_of(":/?[");
  if (colon == kNowhere || rest[colon] != ':') return {};
  rest.remove_prefix(colon + 1);
  const size_t authority_end = rest.find_first_of("/?");
  size_t at = rest.substr(0, authority_end).rfind('@');
  const size_t digits = rest.find_first_not_of("0123456789");
  const bool is_port = digits == authority_end || (digits != kNowhere && rest[digits] == ',');
  if (at == kNowhere && !is_port) at = rest.rfind('@');
  return at == kNowhere ? std::string_view() : rest.substr(0, at);
}

bool IsSecretParameter(std::string_view name) {
  const std::string lower = ToLower(name);
  return IsSecretProperty(name) || lower.ends_with("signature") || lower == "sig" || lower == "pwd";
}

// The parts of one URI, from its scheme's colon on, that are passwords or signatures.
std::vector<std::string_view> SecretsOfUri(std::string_view uri) {
  std::vector<std::string_view> secrets;
  if (const size_t slashes = uri.find("://"); slashes != kNowhere) {
    secrets.push_back(UserPassword(uri.substr(slashes + 3)));
  }
  for (size_t at = uri.find_first_of("?;"); at != kNowhere;) {
    const size_t end = uri.find_first_of(uri[at] == ';' ? ";" : "&", at + 1);
    const std::string_view parameter = uri.substr(at + 1, end - at - 1);
    const size_t equals = parameter.find('=');
    if (equals != kNowhere && IsSecretParameter(parameter.substr(0, equals))) {
      secrets.push_back(parameter.substr(equals + 1));
    }
    at = end;
  }
  std::erase(secrets, std::string_view());
  return secrets;
}

std::vector<std::string_view> SecretsOfValue(std::string_view value) {
  const bool is_uri = value.contains("://") || value.starts_with("jdbc:");
  return is_uri ? SecretsOfUri(value) : std::vector<std::string_view>();
}

// REQUIRES: `parts` point into `text`.
void MarkParts(std::string_view text, const std::vector<std::string_view>& parts,
               std::vector<bool>& is_hidden) {
  for (const std::string_view part : parts) {
    std::fill_n(is_hidden.begin() + (part.data() - text.data()), part.size(), true);
  }
}

std::string Hide(std::string_view text, const std::vector<bool>& is_hidden) {
  std::string shown;
  shown.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_hidden[i]) {
      shown += text[i];
    } else if (i == 0 || !is_hidden[i - 1]) {
      shown += kHiddenSecret;
    }
  }
  return shown;
}

}  // namespace

void RememberSecret(std::string_view secret) { Remembered().others.Add(secret); }

bool IsSecretProperty(std::string_view key) {
  std::string name = ToLower(key);
  std::erase_if(name, [](char c) { return c == '_' || c == '-'; });
  constexpr std::string_view kAnywhere[] = {"password",   "passwd",    "secret", "accesskey",
                                            "privatekey", "sharedkey", "apikey", "authorization"};
  constexpr std::string_view kAtTheEnd[] = {"token", "credential", "credentials", "cookie", ".key"};
  const auto has = [&](std::string_view part) { return name.contains(part); };
  const auto ends = [&](std::string_view part) { return name.ends_with(part); };
  return std::ranges::any_of(kAnywhere, has) || std::ranges::any_of(kAtTheEnd, ends) ||
         (has("header.") && (has("auth") || ends("key")));
}

std::string ShownProperty(std::string_view key, std::string_view value) {
  if (IsSecretProperty(key)) return std::string(kHiddenSecret);
  std::vector<bool> is_hidden(value.size());
  MarkParts(value, SecretsOfValue(value), is_hidden);
  return Hide(value, is_hidden);
}

void RememberProperty(std::string_view key, std::string_view value) {
  RecentSecrets& secrets = Remembered().of_properties;
  if (IsSecretProperty(key)) {
    secrets.Add(value);
    // Of "id:secret" and "Bearer token", a server may echo the second part alone.
    const size_t separator = value.find_first_of(": ");
    if (separator != kNowhere) secrets.Add(value.substr(separator + 1));
    return;
  }
  for (const std::string_view secret : SecretsOfValue(value)) {
    secrets.Add(secret);
    secrets.Add(PercentDecode(secret));
  }
}

std::string Redacted(std::string_view message) {
  std::vector<bool> is_hidden(message.size());
  Remembered().of_properties.Mark(message, is_hidden);
  Remembered().others.Mark(message, is_hidden);
  for (size_t at = message.find("://"); at != kNowhere; at = message.find("://", at)) {
    const std::string_view uri = message.substr(at, message.find_first_of(" \t\r\n\"'<>", at) - at);
    MarkParts(message, SecretsOfUri(uri), is_hidden);
    at += uri.size();
  }
  return Hide(message, is_hidden);
}

}  // namespace freshet
