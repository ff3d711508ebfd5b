#!/usr/bin/env bash
# Builds, tests and demonstrates Guardbit. Run it without arguments for the commands.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

build_packages=(g++ cmake ninja-build ccache pkg-config libsystemc-dev libcli11-dev
  libfmt-dev libyaml-cpp-dev nlohmann-json3-dev libzstd-dev liblz4-dev libxxhash-dev libzip-dev
  libiberty-dev libicu-dev libcsv-dev libeigen3-dev libjs-d3 zlib1g-dev)
# Any Boost will do, and the packages of its releases exclude each other.
[[ -f /usr/include/boost/version.hpp ]] || build_packages+=(libboost-dev)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libopenblas-dev
  python3-pytest python3-pytest-xdist python3-numpy verilator make yosys python3-dev python3-venv
  python3-selenium python3-yaml libopenmpi-dev libmpich-dev)
# Where a system lacks one of these, as Ubuntu does the browser, its tests are skipped.
wanted_packages=(opensta chromium chromium-driver)
slurm_packages=(slurmctld slurmd slurm-client munge)
fuzz_packages=(clang-22 libclang-rt-22-dev llvm-22)
lint_packages=(git clang-format-22 clang-tidy-22 python3-venv)
# Debian's own Python is the one that sees Debian's packages.
python=/usr/bin/python3
# What the Python package's tests need, which Debian lacks.
package_venv=${GUARDBIT_TEST_VENV:-$PWD/build/venv}

usage() {
  cat >&2 <<'END'
usage: ./run.sh COMMAND
  demo             replay a captured FP8 GEMM and a training step on other widths, and sweep them
  build            build build/guardbit
  test [--full]    run the tests; --full adds the slow ones
  test --sanitised run the C++ tests under ASan and UBSan
  fuzz [SECONDS]   run each fuzzer of docs/internals.md; names after that choose some
  bench [PART...]  run the benchmarks of docs/results.md; `all` adds the slow ones
  study NAME       rerun a study of the manual: low-precision, which takes options such as
                   --model; published; fp8-width; cdna3-bias; or f16-losses
  lint [FILE...]   check format, clang-tidy, ruff and mypy
  format [FILE...] format the files that have changed, or those given
END
  exit 2
}

installed() { [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs the likes of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo -n)
  if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
    printf 'Packages are missing. As root, run:\n  apt-get install %s\n' "${missing[*]}" >&2
    exit 2
  fi
  echo "Installing Debian packages: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

offered() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }

# configure FOLDER [CMake options]
configure() { cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}" >&2; }

build_program() {
  install_packages "${build_packages[@]}"
  [[ -f build/build.ninja ]] || configure build -DGUARDBIT_TESTS=OFF
  cmake --build build --target guardbit >&2
}

# install_in_venv FOLDER REQUIREMENTS
install_in_venv() {
  cmp -s "$2" "$1/${2##*/}" && return
  echo "Installing $2 in $1" >&2
  "$python" -m venv --clear "$1"
  "$1/bin/pip" install -q -r "$2" >&2
  cp "$2" "$1"
}

configure_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "$@"
  local package packages=()
  for package in "${wanted_packages[@]}"; do ! offered "$package" || packages+=("$package"); done
  install_packages "${packages[@]}"
  install_in_venv "$package_venv" tests/python/requirements.txt
  configure build -DGUARDBIT_TESTS=ON -DGUARDBIT_PYTHON=ON \
    -DPython_EXECUTABLE="$package_venv/bin/python"
}

# Prints the path of a Python that has PyTorch. PyPI's build comes with 4 GB of GPU libraries, so a
# machine without a GPU takes conda-forge's, if it has micromamba.
python_with_torch() {
  local folder=$package_venv version
  if command -v micromamba >/dev/null && ! command -v nvidia-smi >/dev/null; then
    folder=$PWD/build/torch-cpu
    version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
    [[ -x $folder/bin/pip ]] || micromamba create -q -y -p "$folder" -c conda-forge \
      "python=$version" pip "pytorch-cpu>=2.11,<2.14" >&2 || return
  fi
  "$folder/bin/pip" install -q -r tests/python/requirements-full.txt >&2 || return
  echo "$folder/bin/python"
}

configure_sanitised() {
  install_packages "${fuzz_packages[@]}"
  configure build/sanitised -DGUARDBIT_SANITISE=ON -DGUARDBIT_CUDA=OFF -DCMAKE_CXX_COMPILER=clang++-22
}

run_ctest() {
  cmake --build "$1"
  ctest --test-dir "$1" -j "$(nproc)" --output-on-failure --no-tests=error
}

run_tests() {
  local markers="not full" package_python=$package_venv/bin/python
  case "${1:-}" in
    "" | --sanitised) ;;
    --full) markers="" ;;
    *) usage ;;
  esac
  configure_tests
  [[ -z ${1:-} ]] || configure_sanitised
  if [[ ${1:-} == --sanitised ]]; then
    # SystemC's threads lose the stacks that this check keeps aside.
    ASAN_OPTIONS=detect_stack_use_after_return=0 run_ctest build/sanitised
    return
  fi
  [[ $markers ]] || install_packages "${slurm_packages[@]}"
  [[ $markers ]] || package_python=$(python_with_torch)
  run_ctest build
  "$python" -m pytest -n "$(nproc)" --dist loadgroup -m "$markers"
  PYTHONPATH=$PWD/build/python "$package_python" -m pytest tests/python -m "$markers"
}

# run_study SCRIPT [OPTION...]: one that needs the Python package. It does not return.
run_study() {
  local study_python=$package_venv/bin/python
  build_program
  install_packages python3-dev python3-venv bible-kjv
  install_in_venv "$package_venv" tests/python/requirements.txt
  configure build -DGUARDBIT_PYTHON=ON -DPython_EXECUTABLE="$study_python"
  cmake --build build --target guardbit_python >&2
  [[ $1 == published.py ]] || study_python=$(python_with_torch)
  PYTHONPATH=$PWD/build/python exec "$study_python" "docs/studies/low-precision/$1" "${@:2}"
}

python_tools() {
  install_packages "${lint_packages[@]}"
  install_in_venv .venv .ci/requirements.txt
}

case "${1:-}" in
  build) build_program ;;
  demo)
    build_program
    set -x
    build/guardbit replay traces/samples/gemm-e4m3.gbt --compare fraction_bits=22,result_bits=22
    build/guardbit replay traces/samples/gpt2-step --compare fraction_bits=16,result_bits=16
    build/guardbit sweep docs/studies/demo.yaml -o build/demo --report build/demo/report.html
    ;;
  study)
    [[ ${2:-} != low-precision ]] || run_study study.py "${@:3}"
    [[ ${2:-} != published ]] || run_study published.py
    [[ -f docs/studies/${2:-}.yaml ]] || usage
    build_program
    install_packages python3-venv
    install_in_venv build/studies/venv docs/studies/requirements.txt
    [[ -f build/studies/gpt2/v.npy ]] ||
      PYTHONPATH=traces/samples build/studies/venv/bin/python docs/studies/gpt2_operands.py
    build/studies/venv/bin/python docs/studies/small_c_operands.py
    build/guardbit sweep "docs/studies/$2.yaml" -o "build/studies/$2" \
      --report "build/studies/$2/report.html"
    ;;
  test) run_tests "${@:2}" ;;
  fuzz)
    configure_tests
    configure_sanitised
    build_program
    "$python" tests/fuzz/fuzz.py "${@:2}"
    ;;
  bench)
    configure_tests
    cmake --build build --target guardbit_bench >&2
    if [[ ! -v GUARDBIT_MMASIM_PYTHON && ($# == 1 || " $* " =~ \ (all|others)\ ) ]]; then
      # MMA-Sim needs PyTorch. Without either, its one row is skipped.
      torch=$(python_with_torch) && "$torch" -m pip install -q -r tests/bench/requirements.txt >&2 &&
        export GUARDBIT_MMASIM_PYTHON=$torch
    fi
    OPENBLAS_NUM_THREADS=1 build/guardbit_bench "${@:2}"
    ;;
  lint)
    configure_tests "${lint_packages[@]}"
    python_tools
    .venv/bin/python .ci/lint.py "${@:2}"
    ;;
  format)
    python_tools
    .venv/bin/python .ci/lint.py --format "${@:2}"
    ;;
  *) usage ;;
esac
