#!/usr/bin/env bash
# install.sh NAME installs the environment NAME.yml under .deps/peers/NAME, unless it is there.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../../.." && pwd)
source "$root/scripts/setup.sh"

home=$deps/peers/$1
wanted=$here/$1.yml

mkdir -p "$deps/peers"
exec 9>"$home.lock"
flock 9

cmp -s "$wanted" "$home/installed.yml" && exit
rm -rf "$home"
PIP_ROOT_USER_ACTION=ignore MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$deps/mamba} \
  "$(find_installer)" env create --yes --quiet --prefix "$home" --file "$wanted" >&2
cp "$wanted" "$home/installed.yml"
