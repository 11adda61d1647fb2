#include "base/current_error.h"

#include <new>

namespace freshet {

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kOutOfMemory, "Out of memory: the system refused an allocation"};
  } catch (const std::exception& error) {
    return {ErrorKind::kInternal, Format("Internal error: {}", error.what())};
  }
}

}  // namespace freshet
