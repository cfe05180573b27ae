#!/usr/bin/env bash
# Sets up .venv and checks style, types and the direction of imports.
source "$(dirname "$0")/venv.sh"
use_venv test,lint
status=0
ruff check . || status=1
ruff format --check . || status=1
mypy || status=1
lint-imports || status=1
exit $status
