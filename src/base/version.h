#pragma once

namespace freshet {

// Freshet's own release, such as "0.1.0".
const char* Version();

}  // namespace freshet
