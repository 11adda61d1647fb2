#include "storage/s3/client.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "base/error.h"
#include "base/percent.h"
#include "base/strings.h"
#include "storage/aws/sdk.h"
#include "storage/s3/streams.h"
#include "storage/traffic.h"

namespace freshet::storage::s3 {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;
using Aws::Utils::HashingUtils;

constexpr const char* kWriteIdKey = "freshet-write-id";
constexpr const char* kContentType = "application/octet-stream";

// A catalog may vend credentials for each table, and all should share one pool of connections. The
// SDK signs on the calling thread, so that thread says whose request it is.
thread_local Aws::Auth::AWSCredentials signer;

class ThreadCredentials : public Aws::Auth::AWSCredentialsProvider {
  Aws::Auth::AWSCredentials GetAWSCredentials() override { return signer; }
};

// For one request by this thread.
const S3Client& ClientFor(const Target& target) {
  static std::mutex mutex;
  // Never destroyed, as the SDK is never shut down.
  static auto& clients =
      *new std::map<std::tuple<std::string, std::string, bool>, std::unique_ptr<S3Client>>;
  CountTraffic(Remote::kObjectStore, {.requests = 1});
  const aws::Credentials& credentials = target.credentials;
  signer = {credentials.access_key, credentials.secret_key, credentials.session_token};
  const std::scoped_lock lock(mutex);
  std::unique_ptr<S3Client>& client =
      clients[{target.endpoint, target.region, target.is_path_style}];
  if (!client) {
    Aws::S3::S3ClientConfiguration configuration(
        Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
    aws::Configure(configuration, target.endpoint, target.region);
    configuration.useVirtualAddressing = !target.is_path_style;
    configuration.disableS3ExpressAuth = true;  // Its sessions would mix the callers up.
    client =
        std::make_unique<S3Client>(std::make_shared<ThreadCredentials>(), nullptr, configuration);
  }
  return *client;
}

template <typename Request>
Request About(const Target& target) {
  aws::StartSdk();
  Request request;
  request.SetBucket(target.bucket);
  if constexpr (requires { request.SetKey(target.key); }) request.SetKey(target.key);
  return request;
}

template <typename Outcome>
std::unexpected<aws::Failure> Failed(const Outcome& outcome) {
  return std::unexpected(aws::FailureOf(outcome.GetError()));
}

template <typename Outcome>
Answer<> Done(const Outcome& outcome) {
  if (!outcome.IsSuccess()) return Failed(outcome);
  return {};
}

template <typename Request>
void Attach(Request& request, BodyBuffer& buffer, int64_t size) {
  const auto stream = std::make_shared<std::iostream>(&buffer);
  request.SetContentMD5(HashingUtils::Base64Encode(HashingUtils::CalculateMD5(*stream)));
  buffer.ThrowIfFailed();
  request.SetContentLength(size);
  request.SetBody(stream);
  CountTraffic(Remote::kObjectStore, {.bytes_written = size});
}

// The whole object's size, from "bytes 0-9/443". Throws unless the answer starts where it should.
int64_t TotalSize(const model::GetObjectResult& result, const Target& target, const Range& range) {
  const std::string& given = result.GetContentRange();
  if (given.empty() && range.offset == 0) return result.GetContentLength();
  const std::optional<int64_t> total = ParseInteger(given.substr(given.rfind('/') + 1));
  if (!total || !given.starts_with(Format("bytes {}-", range.offset))) {
    Fail(ErrorKind::kIo, "Cannot read s3://{}/{}: the store did not heed the range asked for",
         target.bucket, target.key);
  }
  return *total;
}

template <typename Request>
Request ForNewObject(const Target& target) {
  auto request = About<Request>(target);
  request.SetContentType(kContentType);
  const auto& [method, kms_key] = target.encryption;
  if (!method.empty()) {
    request.SetServerSideEncryption(
        model::ServerSideEncryptionMapper::GetServerSideEncryptionForName(method));
  }
  if (!kms_key.empty()) request.SetSSEKMSKeyId(kms_key);
  return request;
}

}  // namespace

Answer<ObjectInfo> HeadObject(const Target& target) {
  const auto request = About<model::HeadObjectRequest>(target);
  const auto outcome = ClientFor(target).HeadObject(request);
  if (!outcome.IsSuccess()) return Failed(outcome);
  const model::HeadObjectResult& result = outcome.GetResult();
  const auto write_id = result.GetMetadata().find(kWriteIdKey);
  return ObjectInfo{result.GetContentLength(), result.GetLastModified().Millis(), result.GetETag(),
                    write_id == result.GetMetadata().end() ? "" : write_id->second};
}

Answer<ObjectInfo> GetObject(const Target& target, const Range& range, const Receiver& take) {
  AnswerBuffer buffer(take, range.size);
  auto request = About<model::GetObjectRequest>(target);
  request.SetRange(Format("bytes={}-{}", range.offset, range.offset + range.size - 1));
  if (!range.etag.empty()) request.SetIfMatch(range.etag);
  request.SetResponseStreamFactory([&] { return Aws::New<std::iostream>("answer", &buffer); });
  const auto outcome = ClientFor(target).GetObject(request);
  CountTraffic(Remote::kObjectStore, {.bytes_read = buffer.received()});
  buffer.ThrowIfFailed();
  if (!outcome.IsSuccess()) return Failed(outcome);
  const model::GetObjectResult& result = outcome.GetResult();
  const int64_t total = TotalSize(result, target, range);
  if (buffer.received() < std::min(range.size, total - range.offset) ||
      buffer.received() > total - range.offset) {
    return std::unexpected(aws::Failure{.message = "The answer did not have its stated length"});
  }
  return ObjectInfo{total, result.GetLastModified().Millis(), result.GetETag()};
}

Answer<> PutObject(const Target& target, const Body& body, const std::string& write_id) {
  BodyBuffer buffer(body);
  auto request = ForNewObject<model::PutObjectRequest>(target);
  if (!write_id.empty()) {
    request.SetIfNoneMatch("*");
    request.AddMetadata(kWriteIdKey, write_id);
  }
  Attach(request, buffer, body.size);
  const auto outcome = ClientFor(target).PutObject(request);
  buffer.ThrowIfFailed();
  return Done(outcome);
}

Answer<std::string> CreateUpload(const Target& target, const std::string& write_id) {
  auto request = ForNewObject<model::CreateMultipartUploadRequest>(target);
  request.AddMetadata(kWriteIdKey, write_id);
  const auto outcome = ClientFor(target).CreateMultipartUpload(request);
  if (!outcome.IsSuccess()) return Failed(outcome);
  return outcome.GetResult().GetUploadId();
}

Answer<std::string> UploadPart(const Target& target, const std::string& upload, int part,
                               const Body& body) {
  BodyBuffer buffer(body);
  auto request = About<model::UploadPartRequest>(target);
  request.SetUploadId(upload);
  request.SetPartNumber(part);
  Attach(request, buffer, body.size);
  const auto outcome = ClientFor(target).UploadPart(request);
  buffer.ThrowIfFailed();
  if (!outcome.IsSuccess()) return Failed(outcome);
  return outcome.GetResult().GetETag();
}

Answer<> CompleteUpload(const Target& target, const std::string& upload,
                        std::span<const std::string> part_tags, bool must_be_new) {
  auto request = About<model::CompleteMultipartUploadRequest>(target);
  model::CompletedMultipartUpload parts;
  for (int number = 0; const std::string& tag : part_tags) {
    parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(tag));
  }
  request.SetUploadId(upload);
  if (must_be_new) request.SetIfNoneMatch("*");
  request.SetMultipartUpload(std::move(parts));
  return Done(ClientFor(target).CompleteMultipartUpload(request));
}

Answer<> AbortUpload(const Target& target, const std::string& upload) {
  auto request = About<model::AbortMultipartUploadRequest>(target);
  request.SetUploadId(upload);
  return Done(ClientFor(target).AbortMultipartUpload(request));
}

Answer<> DeleteObject(const Target& target) {
  const auto request = About<model::DeleteObjectRequest>(target);
  return Done(ClientFor(target).DeleteObject(request));
}

Answer<std::vector<std::string>> DeleteObjects(const Target& target,
                                               std::span<const std::string> keys) {
  auto request = About<model::DeleteObjectsRequest>(target);
  model::Delete objects;
  objects.SetQuiet(true);
  for (const std::string& key : keys) objects.AddObjects(model::ObjectIdentifier().WithKey(key));
  request.SetDelete(std::move(objects));
  request.SetAdditionalCustomHeaderValue(
      "content-md5",
      HashingUtils::Base64Encode(HashingUtils::CalculateMD5(request.SerializePayload())));
  const auto outcome = ClientFor(target).DeleteObjects(request);
  if (!outcome.IsSuccess()) return Failed(outcome);
  std::vector<std::string> left;
  for (const model::Error& error : outcome.GetResult().GetErrors()) {
    if (std::ranges::contains(keys, error.GetKey())) left.push_back(error.GetKey());
  }
  return left;
}

Answer<Page> ListObjects(const Target& target, Depth depth, int most, const std::string& page) {
  auto request = About<model::ListObjectsV2Request>(target);
  request.SetPrefix(target.key);
  request.SetMaxKeys(most);
  request.SetEncodingType(model::EncodingType::url);  // XML cannot hold every key.
  if (depth == Depth::kChildren) request.SetDelimiter("/");
  if (!page.empty()) request.SetContinuationToken(page);
  const auto outcome = ClientFor(target).ListObjectsV2(request);
  if (!outcome.IsSuccess()) return Failed(outcome);
  const model::ListObjectsV2Result& result = outcome.GetResult();
  // Otherwise any web server's page would pass for an empty folder.
  if (result.GetName().empty() ||
      (result.GetIsTruncated() && result.GetNextContinuationToken().empty())) {
    Fail(ErrorKind::kIo, "Cannot list s3://{}/{}: the answer is not a whole listing", target.bucket,
         target.key);
  }
  const auto decoded = [&](std::string key) {
    if (result.GetEncodingType() != model::EncodingType::url) return key;
    std::ranges::replace(key, '+', ' ');
    return PercentDecode(key);
  };
  Page listed{.next = result.GetIsTruncated() ? result.GetNextContinuationToken() : ""};
  for (const model::Object& object : result.GetContents()) {
    listed.entries.push_back(
        {decoded(object.GetKey()),
         {object.GetSize(), object.GetLastModified().Millis(), object.GetETag()}});
  }
  for (const model::CommonPrefix& folder : result.GetCommonPrefixes()) {
    listed.entries.push_back({.name = decoded(folder.GetPrefix())});
  }
  return listed;
}

}  // namespace freshet::storage::s3
