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

for file; do
  case $file in
    # Clang rejects DuckDB's C++ headers as C++23.
    */remote_file_system.cpp) echo "--extra-arg=-std=gnu++20 $file" ;;
    *) echo "--extra-arg=-include-pch --extra-arg=\"$PWD/$headers\" $file" ;;
  esac
done | xargs -L 1 -P "$(nproc)" clang-tidy --quiet -p "$folder" "${flags[@]/#/--extra-arg=}"
