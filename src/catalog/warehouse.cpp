#include "catalog/warehouse.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/percent.h"
#include "base/random.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "catalog/store.h"
#include "storage/files.h"
#include "storage/s3/access.h"
#include "storage/s3/unsupported.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace {

constexpr std::string_view kPropertyPrefix = "aws.s3.";
constexpr std::string_view kMarker = "freshet-owner";

storage::s3::Access ReadAccess(std::string_view query) {
  std::vector<std::string> known;
  for (const std::string& key : storage::s3::AccessProperties()) {
    if (key.starts_with(kPropertyPrefix)) known.push_back(key.substr(kPropertyPrefix.size()));
  }
  storage::aws::Properties properties;
  for (const auto part : std::views::split(query, '&')) {
    const std::string_view option(part);
    const size_t equals = option.find('=');
    if (equals == std::string_view::npos) {
      Fail(ErrorKind::kInvalid, "The options of --warehouse must be as in ?name=value&name=value");
    }
    const std::string_view name = option.substr(0, equals);
    const std::string key = Format("{}{}", kPropertyPrefix, name);
    if (!std::ranges::contains(known, name)) {
      storage::s3::RefuseUnsupported(key);
      Fail(ErrorKind::kInvalid, "--warehouse has no option '{}'.{}", name, DidYouMean(name, known));
    }
    properties[key] = PercentDecode(option.substr(equals + 1));
    RememberProperty(key, properties[key]);
  }
  storage::s3::Access access = storage::s3::AccessFrom(properties);
  // Few stores but Amazon's have a host name for each bucket.
  if (!properties.contains("aws.s3.enable_path_style_access") && !access.endpoint.empty()) {
    access.is_path_style = true;
  }
  return access;
}

std::string StoreId(Store& store) {
  std::string id;
  store.Write([&](Connection& connection) {
    if (!connection.HasColumn("store_id", "id")) {
      connection.Execute("CREATE TABLE store_id (id TEXT PRIMARY KEY)");
      connection.Execute("INSERT INTO store_id VALUES (?)", {RandomUuid()});
    }
    for (auto row = connection.Query("SELECT id FROM store_id"); row.Next();) id = row.Text(0);
  });
  return id;
}

}  // namespace

Warehouse::Warehouse(const Home& home) : is_in_data_dir_(home.warehouse.empty()) {
  if (is_in_data_dir_) {
    location_ = "file://" + storage::Child(home.data_dir, "warehouse");
    return;
  }
  const std::string_view text = home.warehouse;
  const size_t query = std::min(text.find('?'), text.size());
  const std::string_view folder = text.substr(0, query);
  const bool is_remote = storage::IsRemote(folder);
  if (!storage::IsAbsolute(folder) || (!is_remote && query < text.size())) {
    Fail(ErrorKind::kInvalid, "--warehouse must be s3://bucket/prefix or an absolute path");
  }
  location_ = (is_remote ? "" : "file://") + storage::Canonical(folder);
  while (location_.ends_with('/') && !location_.ends_with("://")) location_.pop_back();
  if (location_.ends_with("://"))
    Fail(ErrorKind::kInvalid, "--warehouse names no bucket or folder");
  if (!is_remote) return;
  grants_ = std::make_unique<storage::s3::Grants>("Freshet's warehouse");
  grants_->Add(location_, ReadAccess(text.substr(std::min(query + 1, text.size()))));
  // A standby must not find out only at a takeover that S3 refuses it.
  const storage::StopScope scope(home.stop);
  storage::Exists(storage::Child(location_, kMarker));
}

Warehouse::~Warehouse() = default;

void Warehouse::Claim(Store& store) const {
  storage::CreateFolder(location_);
  const std::string marker = storage::Child(location_, kMarker);
  const bool is_marked = storage::Exists(marker);
  if (is_in_data_dir_ && !is_marked) return;
  const std::string id = StoreId(store);
  if (!is_marked && storage::WriteNewFile(marker, id + '\n')) return;
  if (Trim(storage::ReadFile(marker)) == id) return;
  Fail(ErrorKind::kInvalid,
       "The warehouse {} belongs to a Freshet with other metadata, as its file {} says. A standby "
       "needs the same --metadata-uri, and any other Freshet a warehouse of its own",
       location_, kMarker);
}

}  // namespace freshet::catalog
