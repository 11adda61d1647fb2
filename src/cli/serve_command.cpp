#include "cli/serve_command.h"

#include "base/format.h"
#include "base/log.h"
#include "base/strings.h"
#include "base/version.h"
#include "cli/signals.h"
#include "server/http/http_server.h"
#include "server/mysql/mysql_server.h"

namespace freshet::cli {

void Serve(const Options& options) {
  StopSignals signals;
  const std::string host = server::ResolveHost(options.host);
  statements::Service service(options.service);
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
}

}  // namespace freshet::cli
