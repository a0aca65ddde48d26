# shellcheck shell=bash
# Sourced by the scripts that set up a Debian or Ubuntu machine. Nothing is installed unless it is missing.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

update_package_lists() {
    if ! command -v apt-get >/dev/null; then
        echo "This script installs what it needs with apt-get. Elsewhere, see docs/installing.md." >&2
        exit 1
    fi
    [ -n "${package_lists_updated:-}" ] || as_root apt-get update -qq >&2
    package_lists_updated=yes
}

need_packages() {
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_command COMMAND PACKAGE: for tools that people often have from elsewhere.
need_command() {
    command -v "$1" >/dev/null || need_packages "$2"
}

has_candidate() {
    [[ $(LC_ALL=C apt-cache policy "^${1//+/\\+}\$") == *'Candidate: '[0-9]* ]]
}

# Installs the first of these packages that this release has, unless one is there. Leaves its name in `chosen`.
need_one_of() {
    for chosen in "$@"; do
        if is_installed "$chosen"; then return; fi
    done
    update_package_lists
    for chosen in "$@"; do
        if has_candidate "$chosen"; then
            need_packages "$chosen"
            return
        fi
    done
    echo "This release has none of: $*" >&2
    exit 1
}

has_boost() {
    printf '#include <boost/version.hpp>\nstatic_assert(BOOST_VERSION >= 108100);\n' |
        g++ -fsyntax-only -x c++ - 2>/dev/null
}

# What any program that uses kurier needs.
need_compiler_and_boost() {
    need_command g++ g++
    has_boost || need_one_of libboost1.88-dev libboost1.83-dev libboost1.81-dev
}

need_codecs_and_tls() {
    need_packages zlib1g-dev libsnappy-dev liblz4-dev libzstd-dev libdeflate-dev libssl-dev
}

need_sign_in_libraries() {
    need_packages libcurl4-openssl-dev nlohmann-json3-dev libkrb5-dev
}

# Protobuf is a part's library. Avro's is for the tests alone.
need_schema_libraries() {
    need_packages libprotobuf-dev libprotoc-dev protobuf-compiler libavro-dev
}

need_python_environments() {
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
}

need_kafka() {
    need_command python3 python3
    need_command javac default-jdk-headless
    need_command mvn maven
    need_command openssl openssl
    need_command kcat kcat
    need_command microsocks microsocks
    need_python_environments
}

# Any Go will do: tests/peers/programs.py has it fetch a newer one if need be.
need_peers() {
    need_command go golang-go
    need_packages librdkafka1 ca-certificates
    need_python_environments
}

# take_from PACKAGE PATH...: unpacks these files of a package into the current folder.
take_from() {
    apt-get download -qq "$1"
    dpkg-deb --fsys-tarfile "$1"_*.deb | tar -x --wildcards "${@:2}"
    rm "$1"_*.deb
}

# Installing Prometheus would start its server, so only this one program is taken from the package.
need_promtool() {
    local tools=${XDG_CACHE_HOME:-$HOME/.cache}/kurier/promtool package=prometheus
    export PATH=$PATH:$tools/usr/bin
    command -v promtool >/dev/null && return
    update_package_lists
    if has_candidate promtool; then package=promtool; fi
    mkdir -p "$tools"
    (cd "$tools" && take_from "$package" ./usr/bin/promtool)
}

# Installing MIT's KDC would start it, so only its programs are taken. Their libraries start nothing.
need_kdc() {
    local tools=${XDG_CACHE_HOME:-$HOME/.cache}/kurier/kdc
    export PATH=$tools/usr/sbin:$tools/usr/bin:$PATH
    need_packages libkrb5-dev libss2
    need_one_of libverto-libev1t64 libverto-libev1
    [ ! -x "$tools/usr/bin/kinit" ] || return 0
    update_package_lists
    mkdir -p "$tools"
    (
        cd "$tools" || exit
        take_from krb5-kdc ./usr/sbin/krb5kdc ./usr/sbin/kdb5_util '*/plugins/kdb/db2.so'
        take_from krb5-admin-server ./usr/sbin/kadmin.local
        take_from krb5-user ./usr/bin/kinit
    )
}

# Exports LLVM_VERSION, which names the clang, clang-tidy and clang-format to use.
need_test_tools() {
    need_compiler_and_boost
    need_codecs_and_tls
    need_sign_in_libraries
    need_schema_libraries
    need_command python3 python3
    need_command meson meson
    need_command ninja ninja-build
    need_command cmake cmake
    need_command git git
    need_command xz xz-utils
    need_command pkg-config pkgconf
    pkg-config --exists catch2 || need_one_of libcatch2-dev catch2
    if [ -z "${LLVM_VERSION:-}" ]; then
        need_one_of clang-16 clang-17 clang-18 clang-19
        export LLVM_VERSION=${chosen#clang-}
    fi
    need_packages "clang-$LLVM_VERSION" "libclang-rt-$LLVM_VERSION-dev"
}
