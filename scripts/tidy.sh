#!/usr/bin/env bash
# Runs clang-tidy on the given files, against the standard library that GCC builds with.
set -euo pipefail

# The release build's commands name precompiled headers that only GCC can read.
folder=build/lint
flags=(
  --gcc-install-dir="$(dirname "$("$CXX" -print-libgcc-file-name)")"
  --sysroot="$("$CXX" -print-sysroot)"
  -O2 -std=gnu++23 -Wno-unknown-warning-option -Wno-unused-command-line-argument
  -fno-caret-diagnostics
)

cmake --preset lint --log-level=WARNING >/dev/null
headers=$(mktemp "$folder/XXXXXX.pch")
trap 'rm -f "$headers"' EXIT
clang-22 "${flags[@]}" -fpch-instantiate-templates -x c++-header cmake/standard_headers.h \
  -o "$headers"
flags+=(-include-pch "$PWD/$headers")

printf '%s\0' "$@" |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy --quiet -p "$folder" "${flags[@]/#/--extra-arg=}"
