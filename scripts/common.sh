# shellcheck shell=bash
# What the scripts share: where things are, and getting what is missing. System packages come from
# apt; everything else goes into .deps/ in the checkout.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
deps=$root/.deps
export CMT_BUILD=${CMT_BUILD:-$root/build}
PATH=$deps/venv/bin:$PATH

say() {
    echo "== $*" >&2
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
    if ! have apt-get; then
        say "There is no apt here. Install the equivalents of these, if a step fails: $*"
        return
    fi
    local missing=() package
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]})) || return 0
    say "Installing with apt: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
    need_packages build-essential cmake ninja-build pkg-config libunwind-dev libdw-dev \
        libjansson-dev libiberty-dev uthash-dev zlib1g-dev libcmocka-dev
}

# need_python PIP_ARGUMENT...: installs into .deps/venv, which is on the path.
need_python() {
    if [[ ! -x $deps/venv/bin/pip ]]; then
        need_packages python3-venv ca-certificates
        python3 -m venv "$deps/venv"
        hash -r # or the shell would go on using the python3 that it has just found
    fi
    say "Installing with pip into .deps/venv, if missing: $*"
    "$deps/venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

need_python_tools() {
    need_python -r "$root/scripts/requirements.txt"
}

# need_conda FOLDER PACKAGE...: installs conda-forge's packages into .deps/FOLDER.
need_conda() {
    local prefix=$deps/$1
    shift
    [[ $(cat "$prefix/.wanted" 2>/dev/null) != "$*" ]] || return 0
    say "Installing from conda-forge into ${prefix#"$root"/}: $*"
    rm -rf "$prefix"
    if have micromamba; then
        micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
    else
        need_python py-rattler
        python3 "$root/scripts/conda_install.py" "$prefix" "$@"
    fi
    echo "$*" >"$prefix/.wanted"
}

# Sets CUDA_HOME to conda-forge's toolkit of this major version.
need_conda_toolkit() {
    need_conda "cuda-$1" "cuda-version=$1" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static \
        cuda-driver-dev cuda-cupti-dev cuda-nvtx-dev
    export CUDA_HOME=$deps/cuda-$1
}

# Sets CUDA_HOME to where the system's toolkit should be, and fails if it is not there.
find_toolkit() {
    if [[ -z ${CUDA_HOME:-} ]] && have nvcc; then
        CUDA_HOME=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")
    fi
    export CUDA_HOME=${CUDA_HOME:-/usr/local/cuda}
    [[ -x $CUDA_HOME/bin/nvcc ]]
}

# The system's toolkit, else one from conda-forge. Only the tests and the samples need one.
need_toolkit() {
    # CUDA 12 runs on older drivers too.
    find_toolkit || need_conda_toolkit 12
    say "Using the CUDA Toolkit in $CUDA_HOME"
}

have_gpu() {
    nvidia-smi -L 2>/dev/null | grep -q '^GPU '
}

# configure FOLDER [CMAKE_ARGUMENT...]
configure() {
    local folder=$1 generator=()
    shift
    [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

configure_tests() {
    configure "$@" -DCUMEMTRACE_TESTS=ON -DCUDAToolkit_ROOT="$CUDA_HOME"
}

# build FOLDER [TARGET...]
build() {
    local folder=$1
    shift
    say "Building ${*:-all} in ${folder#"$root"/}"
    cmake --build "$folder" --parallel "$(nproc)" --target "${@:-all}" | sed -E '/^\[[0-9]+\/[0-9]+\] /d'
}

# unit_tests FOLDER [CTEST_ARGUMENT...]
unit_tests() {
    say "Unit tests in ${1#"$root"/}"
    ctest --test-dir "$@" --parallel "$(nproc)" --output-on-failure --no-tests=error
}
