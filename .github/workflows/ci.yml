name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-latest
    # Debian packages both MLIR releases that the tests compare with.
    container: python:${{ matrix.python }}-bookworm
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: bash .ci/run

  sm90:
    # Pull requests can come from anyone, so they never run on the self-hosted machine.
    if: github.event_name != 'pull_request' && vars.SM90_WHEELS != ''
    runs-on: [self-hosted, linux, sm90]
    timeout-minutes: 40
    concurrency: sm90
    steps:
      - uses: actions/checkout@v4
      - run: python3 ci/sm90.py --wheels="$WHEELS"
        env:
          WHEELS: ${{ vars.SM90_WHEELS }}
      - if: always()
        run: cat reports/report.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: sm90-report
          path: reports/
