#include "storage/traffic.h"

#include <array>
#include <mutex>
#include <utility>

namespace freshet::storage {
namespace {

std::mutex mutex;
std::array<Traffic, 2> totals;

}  // namespace

void CountTraffic(Remote remote, const Traffic& more) {
  const std::scoped_lock lock(mutex);
  Traffic& total = totals[std::to_underlying(remote)];
  total.requests += more.requests;
  total.retries += more.retries;
  total.bytes_read += more.bytes_read;
  total.bytes_written += more.bytes_written;
}

Traffic TrafficSoFar(Remote remote) {
  const std::scoped_lock lock(mutex);
  return totals[std::to_underlying(remote)];
}

}  // namespace freshet::storage
