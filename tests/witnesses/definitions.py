"""Each witness: its kernel, its arguments and what it must give."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import triton.language as tl
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor as GluonDescriptor
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_kernels import (
    chained_dots,
    copy_3d,
    histogram,
    matmul_explicit,
    matmul_pointers,
    matmul_specialized,
    matmul_tma,
    matmul_unswizzled,
    row_softmax,
)

SENTINEL = -777  # Fills outputs, so that a missing or stray store shows.

DTYPES = {
    "f16": tl.float16,
    "bf16": tl.bfloat16,
    "f32": tl.float32,
    "e4m3": tl.float8e4nv,
    "i8": tl.int8,
    "i32": tl.int32,
}


@dataclass(frozen=True, eq=False)
class Buffer:
    """A global buffer. It has just enough of a tensor's interface for Triton's binder."""

    name: str
    element: str
    shape: tuple[int, ...]
    init: str = f"np.full(shape, {SENTINEL})"
    role: str = "in"

    @property
    def dtype(self) -> Any:
        return DTYPES[self.element]

    @property
    def strides(self) -> list[int]:
        return [math.prod(self.shape[i + 1 :]) for i in range(len(self.shape))]

    def data_ptr(self) -> int:
        return 0  # Only its alignment is looked at.

    def tiled(self, *block: int, extent: tuple[int, ...] | None = None) -> Any:
        """A host-side descriptor of the buffer, or of its leading `extent` corner."""
        return TensorDescriptor(self, list(extent or self.shape), self.strides, list(block))

    def laid_out(self, layout: Any, *block: int) -> Any:
        """A Gluon descriptor. By default its one block is the whole buffer."""
        shape = list(self.shape)
        return GluonDescriptor(self, shape, self.strides, list(block) or shape, layout)


@dataclass(frozen=True)
class Expect:
    expr: str
    rtol: float = 0.0
    atol: float = 0.0


@dataclass(frozen=True)
class Witness:
    name: str
    about: str
    kernel: Any
    args: tuple[Any, ...]  # Run-time arguments, as in kernel[programs](*args, **settings).
    programs: tuple[int, int, int]
    expected: Mapping[str, Expect]
    must_match: tuple[str, ...]  # Regexes over the PTX: the witness is void without them.
    settings: Mapping[str, Any] = field(default_factory=dict)


def operand(name: str, element: str, shape: tuple[int, ...]) -> Buffer:
    """A matmul input whose dot products of length 256 are exact in the accumulator."""
    init = {
        "i8": "rng.integers(-128, 128, shape)",
        "e4m3": "rng.integers(-4, 5, shape) / 2",  # fp8 wgmma keeps only about 14 bits.
    }.get(element, "rng.integers(-64, 65, shape) / 64")
    return Buffer(name, element, shape, init)


def rounded(expr: str, element: str) -> Expect:
    """The expectation that an exact value is rounded once, to nearest, to `element`."""
    if element == "f16":
        return Expect(f"({expr}).astype(np.float16)")
    return Expect(expr, rtol=2**-8 if element == "bf16" else 0.0)


def tma_matmul(
    name: str,
    about: str,
    majors: str,
    tile: tuple[int, int, int],
    *must_match: str,
    size: tuple[int, int, int] = (128, 128, 256),
    element: str = "f16",
    result: str = "f32",
    **options: int,
) -> Witness:
    """`majors` names the contiguous dimension of A and of B: kk, kn, mk or mn."""
    (m, n, k), (bm, bn, bk) = size, tile
    a_k, b_k = majors[0] == "k", majors[1] == "k"
    a = operand("a", element, (m, k) if a_k else (k, m))
    b = operand("b", element, (n, k) if b_k else (k, n))
    c = Buffer("c", result, (m, n), role="out")
    args = (
        a.tiled(bm, bk) if a_k else a.tiled(bk, bm),
        b.tiled(bn, bk) if b_k else b.tiled(bk, bn),
        c.tiled(bm, bn),
        k,
    )
    expected = {"c": rounded(f"{'a' if a_k else 'a.T'} @ {'b.T' if b_k else 'b'}", result)}
    settings = {
        "A_K_MAJOR": a_k,
        "B_K_MAJOR": b_k,
        "ACC": tl.int32 if element == "i8" else tl.float32,
        **options,
    }
    patterns = (r"cp\.async\.bulk\.tensor\.2d", *must_match)
    programs = (m // bm, n // bn, 1)
    return Witness(name, about, matmul_tma, args, programs, expected, patterns, settings)


def wgmma(shape_and_types: str, transposes: str = "") -> str:
    """A regex for a wgmma, optionally with its two trailing transpose immediates."""
    tail = rf"[^;]*, {transposes};" if transposes else ""
    return re.escape(f"wgmma.mma_async.sync.aligned.{shape_and_types}") + tail


def tma_matmuls() -> Iterator[Witness]:
    for swizzle in (128, 64, 32):
        span = swizzle // 2
        yield tma_matmul(
            f"mm_f16_kk_sw{swizzle}", f"A and B K-major, {swizzle}B swizzle",
            "kk", (64, 64, span), wgmma("m64n64k16.f32.f16.f16", "0, 0"),
        )  # fmt: skip
        yield tma_matmul(
            f"mm_f16_kn_sw{swizzle}", f"A K-major, B MN-major, both {swizzle}B swizzle",
            "kn", (64, span, span), wgmma(f"m64n{span}k16.f32.f16.f16", "0, 1"),
            size=(128, 2 * span, 256),
        )  # fmt: skip
    yield tma_matmul(
        "mm_f16_mk_sw128", "A MN-major (transposed), B K-major, two wgmmas along M",
        "mk", (128, 64, 64), wgmma("m64n64k16.f32.f16.f16", "1, 0"),
    )  # fmt: skip
    yield tma_matmul(
        "mm_f16_128x256x64", "Two warpgroups; MN-major B spans four boxes; f16 result",
        "kn", (128, 256, 64), wgmma("m64n256k16.f32.f16.f16", "0, 1"), "stmatrix",
        size=(256, 256, 256), result="f16", num_warps=8, num_stages=4,
    )  # fmt: skip
    yield tma_matmul(
        "mm_bf16", "bf16 in and out; MN-major B spans two boxes",
        "kn", (64, 128, 64), wgmma("m64n128k16.f32.bf16.bf16", "0, 1"),
        element="bf16", result="bf16",
    )  # fmt: skip
    yield tma_matmul(
        "mm_tf32", "tf32, K-major; inputs are exact in tf32",
        "kk", (64, 64, 32), wgmma("m64n64k8.f32.tf32.tf32"), element="f32",
    )  # fmt: skip
    yield tma_matmul(
        "mm_e4m3", "fp8 e4m3, K-major",
        "kk", (64, 64, 128), wgmma("m64n64k32.f32.e4m3.e4m3"), element="e4m3",
    )  # fmt: skip
    yield tma_matmul(
        "mm_i8", "int8, K-major, 64B swizzle",
        "kk", (64, 64, 64), wgmma("m64n64k32.s32.s8.s8"), element="i8", result="i32",
    )  # fmt: skip
    yield tma_matmul(
        "mm_f16_cluster2", "A cluster of two CTAs shares each tile",
        "kn", (128, 128, 64), "wgmma", "cluster_ctarank", size=(256, 128, 256), num_ctas=2,
    )  # fmt: skip


def ragged_matmul() -> Witness:
    """The buffers are larger than their maps, so what lies out of bounds is not zero."""
    m, n, k = 75, 88, 100
    a, b = operand("a", "f16", (128, 128)), operand("b", "f16", (128, 128))
    c = Buffer("c", "f16", (128, 128), role="out")
    args = (
        a.tiled(64, 64, extent=(m, k)),
        b.tiled(64, 64, extent=(k, n)),
        c.tiled(64, 64, extent=(m, n)),
        k,
    )
    product = f"a[:{m}, :{k}] @ b[:{k}, :{n}]"
    padded = f"np.pad({product}, ((0, {128 - m}), (0, {128 - n})), constant_values={SENTINEL})"
    return Witness(
        "mm_f16_ragged", f"{m}x{n}x{k}: zero fill on load, clipping on store",
        matmul_tma, args, (2, 2, 1), {"c": rounded(padded, "f16")},
        (wgmma("m64n64k16.f32.f16.f16", "0, 1"),),
        {"A_K_MAJOR": True, "B_K_MAJOR": False, "ACC": tl.float32},
    )  # fmt: skip


def pointer_matmul(
    name: str, about: str, tile: tuple[int, int, int], *must_match: str, num_warps: int
) -> Witness:
    bm, bn, bk = tile
    m, n, k = 2 * bm, 2 * bn, 4 * bk
    a, b = operand("a", "f16", (m, k)), operand("b", "f16", (k, n))
    c = Buffer("c", "f32", (m, n), role="out")
    return Witness(
        name, about, matmul_pointers, (a, b, c, n, k), (2, 2, 1), {"c": Expect("a @ b")},
        must_match, {"BM": bm, "BN": bn, "BK": bk, "num_warps": num_warps},
    )  # fmt: skip


def core_matrices(rows: int, cols: int) -> Any:
    """An unswizzled 16-bit layout: strips of 8 columns, each holding every row in turn."""
    across = [[0, 1 << bit] for bit in range(cols.bit_length() - 1)]
    down = [[1 << bit, 0] for bit in range(rows.bit_length() - 1)]
    return gl.SharedLinearLayout(across[:3] + down + across[3:], alignment=128)


def explicit_matmul(majors: str, swizzle: int, *, multicast: bool = False) -> Witness:
    """One tile, kk or mn. MN-major operands span several swizzle atoms in both directions."""
    m, n, k = (128 if multicast else 64), 128, 64
    k_major = majors == "kk"
    a = operand("a", "f16", (m, k) if k_major else (k, m))
    b = operand("b", "f16", (n, k) if k_major else (k, n))
    c = Buffer("c", "f32", (m, n), role="out")
    split, shared = ([[1, 0]], [[0, 0]]) if multicast else ([], [])
    name = f"gluon_{majors}_sw{swizzle}"
    about = f"A and B {'K' if k_major else 'MN'}-major, "
    about += f"{swizzle}B swizzle" if swizzle else "no swizzle, written with plain stores"
    patterns: tuple[str, ...] = (wgmma("m64n128k16.f32.f16.f16", "0, 0" if k_major else "1, 1"),)
    expected = {"c": Expect("a @ b.T" if k_major else "a.T @ b")}
    settings = {
        "K_MAJOR": k_major,
        "ACC": gl.NVMMADistributedLayout([3, 0], [4, 1], [16, n, 16], cga_layout=split),
    }
    if not swizzle:
        settings |= {"A_LAYOUT": core_matrices(*a.shape), "B_LAYOUT": core_matrices(*b.shape)}
        kernel, args = matmul_unswizzled, (a, b, c)
    else:
        settings |= {"MULTICAST": multicast, "num_ctas": 2 if multicast else 1}
        a_map = a.laid_out(gl.NVMMASharedLayout(swizzle, 16, cga_layout=split))
        b_map = b.laid_out(gl.NVMMASharedLayout(swizzle, 16, cga_layout=shared))
        kernel, args = matmul_explicit, (a_map, b_map, c)
    if multicast:
        name, about = "gluon_multicast", f"{about}; B is multicast to a cluster of two CTAs"
        patterns += ("multicast::cluster",)
    return Witness(name, about, kernel, args, (1, 1, 1), expected, patterns, settings)


def specialized_matmul() -> Witness:
    a, b = operand("a", "f16", (64, 256)), operand("b", "f16", (256, 64))
    c = Buffer("c", "f32", (64, 64), role="out")
    args = (
        a.laid_out(gl.NVMMASharedLayout(64, 16), 64, 32),
        b.laid_out(gl.NVMMASharedLayout(128, 16), 32, 64),
        c,
        256 // 32,
    )
    return Witness(
        "gluon_warp_specialized", "A producer warp and a consumer warpgroup share a 2-slot ring",
        matmul_specialized, args, (1, 1, 1), {"c": Expect("a @ b")},
        (wgmma("m64n64k16.f32.f16.f16", "0, 1"), "setmaxnreg"),
        {"ACC": gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16]), "maxnreg": 128},
    )  # fmt: skip


def other_witnesses() -> Iterator[Witness]:
    small = "rng.integers(-4, 5, shape)"
    q, k = Buffer("q", "f16", (128, 64), small), Buffer("k", "f16", (256, 64), small)
    v, o = Buffer("v", "f16", (256, 64), small), Buffer("o", "f32", (128, 64), role="out")
    yield Witness(
        "chained_dots", "The first accumulator becomes the second wgmma's register A operand",
        chained_dots, (*(t.tiled(64, 64) for t in (q, k, v, o)), 256), (2, 1, 1),
        {"o": Expect("np.maximum(q @ k.T, 0) @ v")}, (r"wgmma\.mma_async[^;]*\}, \{",),
    )  # fmt: skip

    shape = (4, 16, 64)
    x = Buffer("x", "f32", shape, "np.arange(np.prod(shape)).reshape(shape)")
    y, flat = Buffer("y", "f32", shape, role="out"), Buffer("flat", "f32", shape, role="out")
    for swizzle, block in ((128, (2, 8, 32)), (0, (2, 16, 4))):
        depth, height, width = (whole // part for whole, part in zip(shape, block, strict=True))
        yield Witness(
            f"copy_3d_sw{swizzle}", "3-D TMA load and store; plain stores also write the tile",
            copy_3d, (x.tiled(*block), y.tiled(*block), flat), (width, height, depth),
            {"y": Expect("x"), "flat": Expect("x")},
            (r"cp\.async\.bulk\.tensor\.3d", r"ld\.shared|ldmatrix"),
        )  # fmt: skip

    x = Buffer("x", "f32", (8, 200), "rng.uniform(-4, 4, shape)")
    y = Buffer("y", "f32", x.shape, role="out")
    yield Witness(
        "softmax", "Masked row softmax: butterfly shuffles, a cross-warp reduction, ex2",
        row_softmax, (x, y, 200), (8, 1, 1),
        {"y": Expect("np.exp(x) / np.exp(x).sum(1, keepdims=True)", rtol=1e-5)},
        (r"shfl\.sync", r"ex2\.approx"), {"BLOCK": 256},
    )  # fmt: skip

    x = Buffer("x", "i32", (1000,), "rng.integers(0, 37, shape)")
    bins = Buffer("bins", "i32", (37,), "np.zeros(shape)", role="out")
    yield Witness(
        "histogram", "Masked global atomics that collide within and across CTAs",
        histogram, (x, bins, 1000), (4, 1, 1),
        {"bins": Expect("np.bincount(x.astype(np.int64), minlength=37)")},
        (r"atom\.global",), {"BLOCK": 256},
    )  # fmt: skip


def witnesses() -> Iterator[Witness]:
    yield from tma_matmuls()
    yield ragged_matmul()
    yield pointer_matmul(
        "mm_f16_cp_async", "No TMA: cp.async writes the swizzle that wgmma reads",
        (64, 64, 64), r"cp\.async\.cg", wgmma("m64n64k16.f32.f16.f16", "0, 1"), num_warps=4,
    )  # fmt: skip
    yield pointer_matmul(
        "mm_f16_mma_sync", "A small tile: mma.sync fed by plain and transposing ldmatrix",
        (32, 32, 32), r"mma\.sync\.aligned\.m16n8k16", r"ldmatrix\S*\.trans", num_warps=2,
    )  # fmt: skip
    for majors, swizzle in (("kk", 0), ("mn", 0), ("mn", 32), ("mn", 64)):
        yield explicit_matmul(majors, swizzle)
    yield explicit_matmul("kk", 128, multicast=True)
    yield specialized_matmul()
    yield from other_witnesses()
