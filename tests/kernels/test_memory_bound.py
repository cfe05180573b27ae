import numpy as np
import pytest
from ml_dtypes import bfloat16
from support import assert_close, normal

import gpu_lower as gl
from gpu_lower.kernels import softmax, transpose


@pytest.fixture(params=[None, 1, 2])
def scheduled(request, device):
    return gl.device("emulator", check=True, seed=request.param) if request.param else device


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((1, 1), np.float32),
        ((300, 77), np.float16),
        ((2, 3, 4104), bfloat16),
        ((2, 40004), np.float32),
    ],
)
def test_softmax(scheduled, shape, dtype):
    x = normal(shape, dtype) * dtype(30)
    weights = np.exp(x.astype(np.float64))
    assert_close(softmax(scheduled.to_device(x)), weights / weights.sum(-1, keepdims=True))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((1, 1), np.float32),
        ((130, 77), np.float16),
        ((1040, 600), bfloat16),
        ((96, 208), np.int8),
        ((70, 66), np.float64),
    ],
)
def test_transpose(scheduled, shape, dtype):
    x = (normal(shape, np.float32) * 30).astype(dtype)
    np.testing.assert_array_equal(transpose(scheduled.to_device(x)).to_host(), x.T)


def test_a_ragged_view_keeps_its_neighbours(device):
    x, whole = normal((5, 8), np.float16), device.zeros((8, 16), np.float16)
    transpose(device.to_device(x), out=whole[:, :5])
    np.testing.assert_array_equal(whole.to_host(), np.pad(x.T, ((0, 0), (0, 11))))
