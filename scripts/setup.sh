# Sourced by ./dev. Installs the toolchain and libraries under .deps, and puts them on PATH.

deps=$root/.deps
prefix=$deps/env

# conda-forge's libduckdb has no header. This one, from DuckDB's own npm package, declares a subset
# of the stable C API of the library that we link.
duckdb_header_package=duckdb@1.4.4
duckdb_header_sha256=cbe6a827284375c5a646b8f27dbd3a00808ce8738b5bbb49c190cb1e08540281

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

install_duckdb_header() {
  local header=$deps/duckdb/include/duckdb.h archive
  [[ -f $header ]] && return
  mkdir -p "${header%/*}"
  archive=$(cd "$deps" && npm pack --silent --cache "$deps/npm" "$duckdb_header_package")
  tar -xzOf "$deps/$archive" package/src/duckdb/src/include/duckdb.h >"$header.part"
  rm -rf "${deps:?}/$archive" "$deps/npm"
  echo "$duckdb_header_sha256  $header.part" | sha256sum --check --quiet
  mv "$header.part" "$header"
}

install_datasketches() {
  local folder=$deps/datasketches
  [[ -d $folder ]] && return
  rm -rf "$folder.part"
  mkdir -p "$folder.part"
  echo "$datasketches_package --hash=sha256:$datasketches_sha256" >"$folder.part/pin.txt"
  PIP_ROOT_USER_ACTION=ignore pip download --quiet --no-deps --no-binary datasketches \
    --requirement "$folder.part/pin.txt" --dest "$folder.part" >&2
  tar -xzf "$folder.part"/*.tar.gz -C "$folder.part" --strip-components=2 --wildcards \
    '*/common/include' '*/hll/include' '*/kll/include'
  mv "$folder.part" "$folder"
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
  install_duckdb_header
  install_datasketches
}
