#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// HTTP and HTTPS for catalogs. Connections are kept and shared by the whole process. Certificates
// are checked, the usual proxy variables count except for loopback, and no redirect is followed.
namespace freshet::storage::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  std::string url;  // Escaped already, and sent as it is.
  Headers headers;
  std::string body;
  // Whether it does no harm to arrive twice. Only then is it sent again, unnoticed, when a kept
  // connection turns out to be dead.
  bool is_repeatable = true;
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  std::chrono::milliseconds silence_timeout = std::chrono::seconds(60);  // With no byte moving.
};

struct Response {
  int status = 0;                              // 0 if no whole answer came.
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string body;
  std::string failure;   // Why no answer came, as in "Connection reset by peer".
  bool was_sent = true;  // False only if the server cannot have seen the request.

  bool IsSuccess() const { return status >= 200 && status < 300; }
  // Whether the same request may fare better later: no answer, 408, 429, 500, 502, 503 or 504.
  bool MayPass() const;
  // Whether the server may have acted on it without saying so: no answer although it was sent,
  // 408, or 500 and above.
  bool LeavesDoubt() const;
  // "" if there is none. `name` is in lower case.
  std::string Header(const std::string& name) const;
};

// One attempt, counted as a catalog's traffic. A failure of the network is a Response. Throws
// kInvalid for a malformed URL or header, and kDenied for a certificate that cannot be trusted.
// Throws kCancelled (see storage/waiting.h), but not once a request that is not repeatable has been
// sent: that gives a Response in doubt. Thread-safe.
Response Send(const Request& request);

// The pauses between the attempts of one call: random, doubling from 100 ms to 5 s, or as long as
// Retry-After asks, up to 30 s.
class Retries {
 public:
  explicit Retries(int most = 5) : left_(most) {}

  // Sleeps and gives true, or gives false if no retry is left or the process is stopping. Throws
  // kCancelled.
  bool Pause(const Response& last = {});

 private:
  int left_;
  std::chrono::milliseconds longest_{100};
};

// Escapes all but letters, digits and "-._~", for a path segment, a query or a form.
std::string Escape(std::string_view text);

// The trusted certificates: SSL_CERT_FILE, else the operating system's bundle, else "".
const std::string& CertificateFile();

}  // namespace freshet::storage::http
