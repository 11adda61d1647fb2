#include "storage/http/trust.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

namespace freshet::storage::http {
namespace {

using Store =
    std::unique_ptr<X509_STORE, decltype([](X509_STORE* store) { X509_STORE_free(store); })>;

class Bundle {
 public:
  explicit Bundle(const std::string& file) : file_(file) {}

  // libcurl calls this for each new connection.
  static CURLcode OnContext(CURL* /*handle*/, void* context, void* self) {
    Bundle& bundle = *static_cast<Bundle*>(self);
    const std::scoped_lock lock(bundle.mutex_);
    if (!bundle.Load()) return CURLE_SSL_CACERT_BADFILE;
    SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), bundle.store_.get());
    return CURLE_OK;
  }

 private:
  bool Load() {
    std::error_code error;
    const auto changed_at = std::filesystem::last_write_time(file_, error);
    if (error) return false;
    if (store_ && changed_at == changed_at_) return true;
    store_.reset(X509_STORE_new());
    if (!store_ || X509_STORE_load_file(store_.get(), file_.c_str()) != 1) {
      store_.reset();
      ERR_clear_error();
      return false;
    }
    // As in libcurl, a certificate that is trusted need not be a root.
    X509_STORE_set_flags(store_.get(), X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
    changed_at_ = changed_at;
    return true;
  }

  const std::filesystem::path file_;
  std::mutex mutex_;
  Store store_;
  std::filesystem::file_time_type changed_at_;
};

Bundle& BundleOf(const std::string& file) {
  static std::mutex mutex;
  // Never destroyed: a thread may be connecting while the process exits.
  static auto& bundles = *new std::map<std::string, Bundle>;
  const std::scoped_lock lock(mutex);
  return bundles.try_emplace(file, file).first->second;
}

}  // namespace

void Trust(CURL* handle, const std::string& file) {
  if (file.empty()) return;
  // Only a libcurl that is built on OpenSSL takes the function.
  const bool is_shared =
      curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, &Bundle::OnContext) == CURLE_OK &&
      curl_easy_setopt(handle, CURLOPT_SSL_CTX_DATA, &BundleOf(file)) == CURLE_OK;
  curl_easy_setopt(handle, CURLOPT_CAINFO, is_shared ? nullptr : file.c_str());
}

}  // namespace freshet::storage::http
