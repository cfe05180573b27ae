"""Scalar instructions against NumPy, on every pair of edge values and on seeded noise."""

import numpy as np
import probes
import pytest


def shifted_left(a, n):
    return np.where(n < 32, a << n % 32, 0)


def saturated(x, dtype):
    return np.nan_to_num(x.astype(np.float64)).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)


REFERENCES = {
    **{
        f"{name}.{type} : {type} <- {type} {type}": function
        for name, function in (("add", np.add), ("sub", np.subtract), ("mul", np.multiply))
        for type in ("f16", "bf16", "f32", "f64")
    },
    "div.rn.f32 : f32 <- f32 f32": np.divide,
    "sqrt.rn.f64 : f64 <- f64": np.sqrt,
    "add.sat.f32 : f32 <- f32 f32": lambda a, b: np.nan_to_num(a + b).clip(0, 1) + 0,
    "cvt.rni.f32.f32 : f32 <- f32": np.rint,
    "cvt.rmi.f64.f64 : f64 <- f64": np.floor,
    "cvt.rn.f16.f32 : f16 <- f32": lambda a: a,
    "cvt.rn.bf16.f32 : bf16 <- f32": lambda a: a,
    "cvt.rn.f32.s64 : f32 <- s64": lambda a: a,
    "cvt.rzi.s32.f32 : s32 <- f32": lambda a: saturated(a, np.int32),
    "cvt.sat.s16.s32 : s16 <- s32": lambda a: saturated(a, np.int16),
    "add.sat.s32 : s32 <- s32 s32": lambda a, b: saturated(a + b.astype(np.int64), np.int32),
    "mul.hi.s32 : s32 <- s32 s32": lambda a, b: a * b.astype(np.int64) >> 32,
    "shl.b32 : u32 <- u32 u32": shifted_left,
    "shr.s32 : s32 <- s32 u32": lambda a, n: a >> np.minimum(n, 31),
    "popc.b64 : u32 <- u64": np.bitwise_count,
    "setp.ltu.f32 : pred <- f32 f32": lambda a, b: ~(a >= b),
}


def typed(bits, type):
    dtype = (
        probes.FLOATS.get(type) or f"{'i' if type[0] == 's' else 'u'}{probes.bits_of(type) // 8}"
    )
    return bits.astype(f"u{np.dtype(dtype).itemsize}").view(dtype)


@pytest.mark.parametrize("line", REFERENCES)
def test_against_numpy(device, line):
    probe = probes.parse(line)
    inputs = [typed(probes.operand(type, at), type) for at, type in enumerate(probe.inputs)]
    got = typed(probes.run(device, [probe])[0], probe.outputs[0])
    with np.errstate(all="ignore"):
        expected = REFERENCES[line](*inputs).astype(got.dtype)
        is_number = expected == expected
    assert (got[~is_number] != got[~is_number]).all()
    assert got[is_number].tobytes() == expected[is_number].tobytes()
