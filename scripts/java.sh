# Sourced after setup.sh by the installers of the long suites, which alone need Java.

java_prefix=$deps/java/env

# install_java puts a JDK and Maven into .deps/java/env, unless they are there.
install_java() {
  mkdir -p "$deps/java"
  (
    flock 8
    [[ -f $java_prefix/installed ]] && exit
    rm -rf "$java_prefix"
    MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$deps/mamba} "$(find_installer)" create --yes --quiet \
      --prefix "$java_prefix" --override-channels --channel conda-forge openjdk=17 maven >&2
    touch "$java_prefix/installed"
  ) 8>"$deps/java/lock"
}

# maven GOAL OPTION... runs a goal of Maven's dependency plugin. The machine's own Maven is
# preferred, because its Java trusts the machine's certificates.
maven() {
  local options=(--batch-mode --quiet -Dmaven.repo.local="$deps/java/maven")
  local goal=org.apache.maven.plugins:maven-dependency-plugin:3.8.1:$1
  shift
  local -x MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
  if command -v mvn >/dev/null; then
    mvn "${options[@]}" "$goal" "$@"
  else
    JAVA_HOME=$java_prefix/lib/jvm "$java_prefix/bin/mvn" "${options[@]}" "$goal" "$@"
  fi
}
