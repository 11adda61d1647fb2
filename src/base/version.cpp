#include "base/version.h"

namespace freshet {

const char* Version() { return FRESHET_VERSION; }

}  // namespace freshet
