# Sourced by ./dev. Installs the toolchain and libraries under .deps, and puts them on PATH.

deps=$root/.deps
prefix=$deps/env

# conda-forge's libduckdb has no headers. DuckDB's own source package of the same release has them.
duckdb_package=duckdb==1.5.1
duckdb_sha256=b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d

# conda-forge has only the Python bindings of Apache DataSketches. This is the last of its source
# packages on PyPI that holds the C++ library, which is all headers.
datasketches_package=datasketches==4.1.0
datasketches_sha256=6a57e4d1e93ccf1035604e3d9181dbe490281673833ce5be477c197b1195c840

find_installer() {
  command -v micromamba || command -v mamba || command -v conda || download_micromamba
}

download_micromamba() {
  local program=$deps/bin/micromamba
  local releases=https://github.com/mamba-org/micromamba-releases/releases
  if [[ ! -x $program ]]; then
    mkdir -p "$deps/bin"
    curl -fsSL -o "$program.part" "$releases/latest/download/micromamba-linux-64" || {
      echo "dev: cannot download micromamba; put micromamba, mamba or conda on PATH" >&2
      return 1
    }
    chmod +x "$program.part"
    mv "$program.part" "$program"
  fi
  echo "$program"
}

install_environment() {
  cmp -s "$root/environment.yml" "$deps/installed.yml" && return
  echo "dev: installing the toolchain and libraries into .deps (once)" >&2
  local installer
  installer=$(find_installer)
  rm -rf "$prefix" "$root/build/release"
  PIP_ROOT_USER_ACTION=ignore MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$deps/mamba} \
    "$installer" env create --yes --quiet --prefix "$prefix" --file "$root/environment.yml" >&2
  cp "$root/environment.yml" "$deps/installed.yml"
}

# install_headers NAME==VERSION SHA256 TAR_ARG... unpacks part of a source package in .deps/NAME.
install_headers() {
  local package=$1 sha256=$2 name=${1%==*}
  local folder=$deps/$name
  shift 2
  [[ -f $folder/$sha256 ]] && return
  rm -rf "$folder"
  mkdir -p "$folder"
  echo "$package --hash=sha256:$sha256" >"$folder/pin.txt"
  PIP_ROOT_USER_ACTION=ignore pip download --quiet --no-deps --no-binary "$name" \
    --requirement "$folder/pin.txt" --dest "$folder" >&2
  tar -xzf "$folder"/*.tar.gz -C "$folder" --wildcards "$@"
  rm "$folder"/*.tar.gz
  touch "$folder/$sha256"
}

set_up() {
  if [[ $(uname -sm) != "Linux x86_64" ]]; then
    echo "dev: Freshet builds on Linux x86_64 only, and this is $(uname -sm)" >&2
    exit 1
  fi
  mkdir -p "$deps"
  install_environment
  export PATH=$prefix/bin:$PATH
  export CXX=$prefix/bin/x86_64-conda-linux-gnu-g++
  export CCACHE_DIR=${CCACHE_DIR:-$deps/ccache} CCACHE_BASEDIR=$root
  export CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros # For precompiled headers.
  export AWS_EC2_METADATA_DISABLED=true
  [[ -d /usr/share/zoneinfo ]] || export TZDIR=${TZDIR:-$prefix/share/zoneinfo} # For ORC.
  install_headers "$duckdb_package" "$duckdb_sha256" --strip-components=4 \
    '*/external/duckdb/src/include'
  install_headers "$datasketches_package" "$datasketches_sha256" --strip-components=2 \
    '*/common/include' '*/hll/include' '*/kll/include'
}
