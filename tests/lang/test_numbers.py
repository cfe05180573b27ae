"""Each operator on each type, against NumPy."""

import operator

import numpy as np
import pytest

from gpu_lower import lang as L

INTEGERS = (L.i8, L.i16, L.i32, L.i64, L.u8, L.u16, L.u32, L.u64)
FLOATS = (L.f16, L.bf16, L.f32, L.f64)
COMMON = (
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod),
    *(operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge),
    *(lambda x, y: -x, lambda x, y: abs(x), lambda x, y: 3 - x, lambda x, y: x // 4 + x % 4),
)
ON_BITS = (
    *(operator.and_, operator.or_, operator.xor, lambda x, y: ~x),
    *(lambda x, y: x << (y & 7), lambda x, y: x >> (y & 7), lambda x, y: x ** (y & 3)),
)


@L.kernel
def apply(x, y, out, *, functions):
    for row, function in enumerate(functions):
        out[row, L.thread()] = function(x[L.thread()], y[L.thread()]).to(out.dtype)


def numbers(dtype, seed):
    random = np.random.default_rng(seed)
    if dtype.is_float:
        return (random.integers(1, 200, 256) / random.choice([-8, 4, 16], 256)).astype(dtype.numpy)
    bits = np.frombuffer(random.bytes(256 * dtype.size), dtype.numpy)
    shifted = bits >> random.integers(0, dtype.bits - 1, 256).astype(dtype.numpy)
    return np.where(shifted == 0, 1, shifted)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS, ids=str)
def test_operators(device, dtype):
    functions = COMMON + ((operator.truediv,) if dtype.is_float else ON_BITS)
    x, y, out = numbers(dtype, 0), numbers(dtype, 1), np.zeros((len(functions), 256), dtype.numpy)
    apply.configure(1, 256, device=device)(x, y, out, functions=functions)
    for row, function in enumerate(functions):
        expected = function(x, y).astype(dtype.numpy)
        np.testing.assert_array_equal(out[row].tolist(), expected.tolist(), f"function {row}")


@pytest.mark.parametrize("source", INTEGERS + FLOATS, ids=str)
def test_conversions(device, source):
    x = abs(numbers(source, 0)) if source.is_float else numbers(source, 0)
    for target in (L.i8, L.u16, L.i64, L.u64, L.f32, L.f64, L.boolean):
        out = np.zeros((1, 256), target.numpy)
        apply.configure(1, 256, device=device)(x, x, out, functions=(lambda x, y: x,))
        np.testing.assert_array_equal(out[0], x.astype(target.numpy), str(target))


def test_bitcast(device):
    x, out = numbers(L.f32, 0), np.zeros((1, 256), np.uint32)
    apply.configure(1, 256, device=device)(x, x, out, functions=(lambda x, y: x.bitcast(L.u32),))
    np.testing.assert_array_equal(out[0], x.view(np.uint32))
