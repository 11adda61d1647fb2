#!/usr/bin/env bash
# Installs Ray under .deps/ray, unless it is there.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/scripts/setup.sh"

home=$deps/ray
wanted=$root/devkit/ray_runtime/environment.yml

mkdir -p "$deps"
exec 9>"$home.lock"
flock 9

cmp -s "$wanted" "$home/installed.yml" && exit
rm -rf "$home"
MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$deps/mamba} \
  "$(find_installer)" env create --yes --quiet --prefix "$home" --file "$wanted" >&2
cp "$wanted" "$home/installed.yml"
