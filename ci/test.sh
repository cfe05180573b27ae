#!/usr/bin/env bash
# Sets up .venv and runs the tests. Arguments go to pytest.
source "$(dirname "$0")/venv.sh"
use_venv test
exec python -m pytest --numprocesses="${TEST_WORKERS:-2}" --dist=worksteal "$@"
