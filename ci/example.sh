#!/usr/bin/env bash
# Sets up .venv and runs a TMA and wgmma GEMM. Arguments go to `gpu-lower run`.
source "$(dirname "$0")/venv.sh"
use_venv
exec gpu-lower run integration_tests/gemm/gemm_f16_128x128.mlir "$@"
