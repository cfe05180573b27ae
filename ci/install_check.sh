#!/usr/bin/env bash
# Installs the package as users do, from a wheel and from a git URL, in a clean environment
# outside the checkout, and runs it with no CUDA toolkit or C compiler on the path.
source "$(dirname "$0")/venv.sh"

checkout=$PWD
python=$(find_python)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A copy, so that no stale build/ folder adds files to the wheel and uncommitted work is checked.
mkdir "$scratch/source"
git ls-files -z --cached --others --exclude-standard |
    tar --null --files-from=- --ignore-failed-read -c | tar -x -C "$scratch/source"
"$python" -m venv "$scratch/venv"
cd "$scratch"
git -C source init --quiet
git -C source add --all
git -C source -c user.name=ci -c user.email=ci@example.invalid -c commit.gpgsign=false \
    commit --quiet --message=snapshot

pip() { venv/bin/python -m pip --quiet --disable-pip-version-check "$@"; }
isolated() { env -i PATH="$scratch/venv/bin" HOME="$scratch" "$@"; }

check() {
    echo "-- installed from $1"
    rm -rf cache
    isolated GPU_LOWER_CACHE_DIR="$scratch/cache" python -I "$checkout/ci/check_installed.py" \
        "$checkout/integration_tests/gemm/gemm_f16_128x128.mlir"
}

pip wheel --no-deps --wheel-dir wheels ./source
pip install --no-compile wheels/*.whl
check "a wheel"

pip uninstall --yes gpu-lower
pip install --no-compile "git+file://$scratch/source"
check "a git URL"
