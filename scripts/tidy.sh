#!/usr/bin/env bash
# Runs clang-tidy on the given files, against the standard library that GCC builds with.
set -euo pipefail
exec clang-tidy --quiet -p build/release \
  --extra-arg=--gcc-install-dir="$(dirname "$("$CXX" -print-libgcc-file-name)")" \
  --extra-arg=--sysroot="$("$CXX" -print-sysroot)" \
  --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics "$@"
