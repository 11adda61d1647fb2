#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "statements/service.h"

namespace freshet::statements {

// The folder that an export writes to. Files are drafted out of sight on a local disk, and then put
// in place. Until Keep is called, destruction undoes all that it has done.
class Destination {
 public:
  struct Draft {
    std::string path;
    std::string name;  // Relative to the folder, as all names here are.
  };

  // Throws kInvalid for a place that is the server's own, as do the other calls.
  static std::unique_ptr<Destination> Open(Service& service, const std::string& folder);

  Destination() = default;
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  virtual ~Destination() = default;

  // Makes the folder for drafts.
  virtual std::string StartDrafts() = 0;

  // Throws kAlreadyExists if there is such a file. For a name that is not random.
  virtual void RequireFree(const std::string& name) = 0;
  // Moves the drafts there, durably, and never over other files.
  virtual void Place(std::span<const Draft> drafts, const std::stop_token& stop) = 0;

  virtual void Keep() = 0;
};

}  // namespace freshet::statements
