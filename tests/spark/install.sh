#!/usr/bin/env bash
# Installs Spark, Iceberg's Java library and Paimon under .deps/spark, unless they are there.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/scripts/setup.sh"
source "$root/scripts/java.sh"

artifacts=(
  org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.1
  org.apache.paimon:paimon-bundle:1.3.1
)
home=$deps/spark
wanted=$root/tests/spark/environment.yml

install_java
mkdir -p "$home"
exec 9>"$home/lock"
flock 9

if ! cmp -s "$wanted" "$home/installed.yml"; then
  rm -rf "$home/env"
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$deps/mamba} \
    "$(find_installer)" env create --yes --quiet --prefix "$home/env" --file "$wanted"
  cp "$wanted" "$home/installed.yml"
fi

if [[ $(cat "$home/installed-jars.txt" 2>/dev/null) != "${artifacts[*]}" ]]; then
  rm -rf "$home/jars"
  cd "$home"
  for artifact in "${artifacts[@]}"; do
    maven copy -Dartifact="$artifact" -DoutputDirectory="$home/jars"
  done
  echo "${artifacts[*]}" >"$home/installed-jars.txt"
fi
