# shellcheck shell=bash
# Sourced by the other scripts: goes to the repository's root and defines `use_venv`.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Prints the first interpreter that is new enough. $PYTHON overrides the search.
find_python() {
    local name
    for name in ${PYTHON:-python3 python3.13 python3.12 python3.11 python}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "error: gpu-lower needs Python 3.11 or later; set PYTHON to one" >&2
    return 1
}

# use_venv [EXTRAS]: installs the checkout in .venv, unless that is up to date, and activates it.
use_venv() {
    local extras=${1:-} python stamp
    stamp=.venv/installed-${extras:-base}.toml
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Setting up .venv ..." >&2
        if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
            python=$(find_python)
            "$python" -m venv .venv
        fi
        .venv/bin/python -m pip install --quiet --disable-pip-version-check \
            --editable ".${extras:+[$extras]}" >&2
        cp pyproject.toml "$stamp"
    fi
    export PATH=$PWD/.venv/bin:$PATH
}
