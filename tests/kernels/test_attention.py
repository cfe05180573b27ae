import re

import numpy as np
import pytest
from ml_dtypes import bfloat16
from support import assert_close, normal

import gpu_lower as gl
from gpu_lower.kernels import attention, flash_attention


def check(device, shape, dtype, causal, keys=None):
    other = (*shape[:2], keys or shape[2], shape[3])
    host = [normal(each, dtype, seed) for seed, each in enumerate((shape, other, other))]
    q, k, v = (each.astype(np.float64) for each in host)
    weights = np.exp(q @ k.swapaxes(2, 3) / np.sqrt(shape[3]))
    weights = np.tril(weights) if causal else weights
    exact = weights / weights.sum(-1, keepdims=True) @ v
    assert_close(attention(*map(device.to_device, host), causal), exact)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("size", "dtype"), [(64, np.float16), (128, bfloat16)])
@pytest.mark.parametrize(("tokens", "keys"), [(1, 1), (128, 128), (713, 713), (70, 400), (400, 70)])
def test_lengths(device, tokens, keys, size, dtype, causal):
    check(device, (2, 1, tokens, size), dtype, causal, keys)


@pytest.mark.parametrize("causal", [False, True])
def test_more_tiles_than_blocks(device, causal):
    check(device, (3, 23, 200, 64), np.float16, causal)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("causal", [False, True])
def test_under_other_schedules(seed, causal):
    device = gl.device("emulator", check=True, seed=seed)
    device.properties = device.properties._replace(multiprocessors=2)
    check(device, (1, 2, 600, 128), bfloat16, causal)


def test_large_scores_do_not_overflow(device):
    q = np.full((1, 1, 300, 64), 200, np.float16)
    v = normal(q.shape, np.float16)
    exact = np.broadcast_to(v.astype(np.float64).mean(2, keepdims=True), v.shape)
    assert_close(attention(*map(device.to_device, (q, q, v))), exact)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("size", [64, 128])
def test_ptxas_has_no_complaint(device, size, causal):
    arrays = [device.zeros((1, 1, 1, size), bfloat16) for _ in "qkvo"]
    kernel = flash_attention.launch(*arrays, causal)
    assert not kernel.module.warnings
    assert "USETMAXREG" in kernel.sass
    assert not re.search(r"\b(STL|LDL)\b", kernel.sass)


def test_refused():
    q = np.zeros((1, 1, 8, 32), np.float16)
    with pytest.raises(gl.Error, match="64 or 128, but 'q' has 32"):
        attention(q, q, q)
