#include "server/mysql/mysql_server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "server/mysql/connection.h"
#include "server/mysql/replies.h"

namespace freshet::server::mysql {
namespace {

constexpr size_t kMaxConnections = 1024;
constexpr size_t kStackBytes = 8 * 1024 * 1024;  // The parser's depth limit counts on this.
constexpr int kRetryMicros = 100'000;

void Refuse(const Descriptor& socket, const std::string& reason) {
  PacketStream stream(socket.number());
  WriteRefusal(stream, kTooManyConnections, reason);
  stream.Flush();  // Cannot block: nothing was sent before.
}

}  // namespace

// One connection and its thread.
class MysqlServer::Client {
 public:
  // Takes the socket only if the thread starts.
  Client(MysqlServer& server, Descriptor& socket, uint32_t id)
      : server_(server), id_(id), socket_(socket.number()) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    const int status = pthread_create(&thread_, &attributes, Main, this);
    pthread_attr_destroy(&attributes);
    if (status != 0) FailSystemCall(status, "start a thread for the connection");
    socket.Release();
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  ~Client() {
    pthread_join(thread_, nullptr);
    close(socket_);
  }

  void Cancel() { stop_.request_stop(); }

  void Disconnect() {
    Cancel();
    shutdown(socket_, SHUT_RDWR);
  }

  // What to poll to learn that the client has hung up. Ignored by poll() once that is known.
  pollfd HangUp() const {
    return {.fd = stop_.stop_requested() ? -1 : socket_, .events = POLLRDHUP};
  }

  bool finished() const { return finished_; }

 private:
  static void* Main(void* self) {
    Client& client = *static_cast<Client*>(self);
    ServeConnection(client.server_.service_, client.socket_, client.id_, client.stop_.get_token());
    client.finished_ = true;
    eventfd_write(client.server_.wakeup_.number(), 1);
    return nullptr;
  }

  MysqlServer& server_;
  const uint32_t id_;
  const int socket_;
  std::stop_source stop_;
  std::atomic<bool> finished_ = false;
  pthread_t thread_{};
};

MysqlServer::MysqlServer(statements::Service& service, const Endpoint& endpoint)
    : service_(service),
      listener_(Listen(endpoint, "MySQL")),
      wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wakeup_.valid() || fcntl(listener_.number(), F_SETFL, O_NONBLOCK) != 0) {
    FailSystemCall(errno, "set up the MySQL server");
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

MysqlServer::~MysqlServer() = default;

void MysqlServer::Run(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { eventfd_write(wakeup_.number(), 1); });
  while (!stop.stop_requested()) {
    try {
      HandleEvents();
    } catch (const std::exception& error) {
      // Descriptors or memory have run out, and may come back.
      Log(LogLevel::kWarning, error.what());
      usleep(kRetryMicros);
    }
  }
  for (Client& client : clients_) client.Disconnect();
  clients_.clear();
}

void MysqlServer::HandleEvents() {
  std::vector<pollfd> watched;
  watched.reserve(clients_.size() + 2);
  for (const Client& client : clients_) watched.push_back(client.HangUp());
  watched.push_back({.fd = wakeup_.number(), .events = POLLIN});
  watched.push_back({.fd = listener_.number(), .events = POLLIN});
  if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) {
    FailSystemCall(errno, "wait for MySQL clients");
  }

  auto event = watched.begin();
  for (Client& client : clients_) {
    if ((event++)->revents != 0) client.Cancel();
  }
  eventfd_t wakeups = 0;
  eventfd_read(wakeup_.number(), &wakeups);
  clients_.remove_if([](const Client& client) { return client.finished(); });
  if (watched.back().revents != 0) Accept();
}

void MysqlServer::Accept() {
  Descriptor socket(accept4(listener_.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket.valid()) {
    if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return;
    FailSystemCall(errno, "accept a MySQL client");
  }
  EnableOption(socket.number(), IPPROTO_TCP, TCP_NODELAY);
  EnableOption(socket.number(), SOL_SOCKET, SO_KEEPALIVE);
  if (clients_.size() >= kMaxConnections) {
    return Refuse(socket, Format("Too many connections: the limit is {}", kMaxConnections));
  }
  try {
    clients_.emplace_back(*this, socket, next_id_++);
  } catch (const Error& error) {
    Refuse(socket, error.what());
  }
}

}  // namespace freshet::server::mysql
