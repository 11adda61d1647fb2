#include "cli/serve_command.h"

#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"
#include "base/version.h"
#include "cli/signals.h"
#include "server/http/http_server.h"
#include "server/mysql/mysql_server.h"
#include "storage/waiting.h"

namespace freshet::cli {
namespace {

void ServeUntilStopped(const Options& options, StopSignals& signals) {
  const std::string host = server::ResolveHost(options.host);
  std::optional<server::http::StandbyServer> standby;
  statements::Service::Options service_options = options.service;
  service_options.home.stop = signals.token();
  service_options.home.on_standby = [&] {
    standby.emplace(server::Endpoint{host, options.http_port});
    Log(LogLevel::kInfo,
        Format("Answering 503 on {}", server::FormatEndpoint({host, standby->port()})));
  };
  statements::Service service(service_options);
  standby.reset();
  // HTTP starts last and stops first, so a healthy server always accepts MySQL clients.
  const server::mysql::MysqlServer mysql(service, {host, options.mysql_port});
  const server::http::HttpServer http(service, {host, options.http_port});

  if (!server::IsLoopback(host)) {
    Log(LogLevel::kWarning,
        Format("The user root has no password, and {} is not a loopback address. Anyone who can "
               "reach it can run any statement and read any Iceberg table that this process can.",
               host));
  }
  Log(LogLevel::kInfo, Format("Data directory {}, memory limit {}, threads {}", service.data_dir(),
                              FormatBytes(options.service.memory_limit), options.service.threads));
  Log(LogLevel::kInfo, Format("Freshet {} is ready: MySQL on {}, HTTP on {}", Version(),
                              server::FormatEndpoint({host, mysql.port()}),
                              server::FormatEndpoint({host, http.port()})));
  signals.Wait();
  Log(LogLevel::kInfo, "Stopping");
  storage::StopRetrying();
}

}  // namespace

void Serve(Options options) {
  StopSignals signals;
  std::string deposition;
  options.service.home.on_deposed = [&](const std::string& reason) {
    deposition = reason;
    signals.RequestStop();
  };
  try {
    ServeUntilStopped(options, signals);
  } catch (const Error& error) {
    // A standby that is told to stop has not failed.
    if (error.kind() != ErrorKind::kCancelled) throw;
  }
  if (deposition.empty()) return;
  Fail(ErrorKind::kConflict, "{}, so this process has stopped. It is safe to start it again",
       deposition);
}

}  // namespace freshet::cli
