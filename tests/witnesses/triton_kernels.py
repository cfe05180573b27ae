"""The Triton and Gluon kernels that the witnesses are compiled from."""

import math

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper


@triton.jit
def matmul_tma(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor_descriptor,
    depth: tl.tensor,
    A_K_MAJOR: tl.constexpr,
    B_K_MAJOR: tl.constexpr,
    ACC: tl.constexpr,
) -> None:
    BK: tl.constexpr = a.block_shape[1] if A_K_MAJOR else a.block_shape[0]
    row = tl.program_id(0) * c.block_shape[0]
    col = tl.program_id(1) * c.block_shape[1]
    total = tl.zeros(c.block_shape, ACC)
    for k in range(0, depth, BK):
        lhs = a.load([row, k]) if A_K_MAJOR else a.load([k, row]).T
        rhs = b.load([col, k]).T if B_K_MAJOR else b.load([k, col])
        total = tl.dot(lhs, rhs, total, out_dtype=ACC)
    c.store([row, col], total.to(c.dtype))


@triton.jit
def matmul_pointers(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    width: tl.tensor,
    depth: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    rows = (tl.program_id(0) * BM + tl.arange(0, BM))[:, None]
    cols = (tl.program_id(1) * BN + tl.arange(0, BN))[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, depth, BK):
        ks = k + tl.arange(0, BK)
        lhs = tl.load(a + rows * depth + ks[None, :])
        rhs = tl.load(b + ks[:, None] * width + cols)
        total = tl.dot(lhs, rhs, total)
    tl.store(c + rows * width + cols, total)


@triton.jit
def chained_dots(
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    o: tl.tensor_descriptor,
    keys: tl.tensor,
) -> None:
    row = tl.program_id(0) * q.block_shape[0]
    queries = q.load([row, 0])
    total = tl.zeros(o.block_shape, tl.float32)
    for key in range(0, keys, k.block_shape[0]):
        scores = tl.maximum(tl.dot(queries, k.load([key, 0]).T), 0.0)
        total = tl.dot(scores.to(tl.float16), v.load([key, 0]), total)
    o.store([row, 0], total)


@triton.jit
def copy_3d(x: tl.tensor_descriptor, y: tl.tensor_descriptor, flat: tl.tensor) -> None:
    """Copy by TMA, and also by plain stores: a TMA round trip alone hides a wrong swizzle."""
    D: tl.constexpr = x.block_shape[0]
    H: tl.constexpr = x.block_shape[1]
    W: tl.constexpr = x.block_shape[2]
    d, h, w = tl.program_id(2) * D, tl.program_id(1) * H, tl.program_id(0) * W
    tile = x.load([d, h, w])
    y.store([d, h, w], tile)
    ds = (d + tl.arange(0, D))[:, None, None]
    hs = (h + tl.arange(0, H))[None, :, None]
    ws = (w + tl.arange(0, W))[None, None, :]
    tl.store(flat + (ds * x.shape[1] + hs) * x.shape[2] + ws, tile)


@triton.jit
def row_softmax(x: tl.tensor, y: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    lanes = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + lanes
    logits = tl.load(x + at, lanes < width, -math.inf)
    weights = tl.exp(logits - tl.max(logits))
    tl.store(y + at, weights / tl.sum(weights), lanes < width)


@triton.jit
def histogram(x: tl.tensor, bins: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(bins + tl.load(x + at, at < count), 1, at < count)


# Gluon is Triton with explicit layouts. It reaches the modes that tl.dot never picks.


@gluon.jit
def addresses(base: gl.tensor, M: gl.constexpr, N: gl.constexpr, LAYOUT: gl.constexpr) -> gl.tensor:
    rows = gl.arange(0, M, gl.SliceLayout(1, LAYOUT))[:, None]
    cols = gl.arange(0, N, gl.SliceLayout(0, LAYOUT))[None, :]
    return base + rows * N + cols


@gluon.jit
def store_product(
    lhs: gl.shared_memory_descriptor,
    rhs: gl.shared_memory_descriptor,
    c: gl.tensor,
    K_MAJOR: gl.constexpr,
    ACC: gl.constexpr,
) -> None:
    if K_MAJOR:
        rhs = rhs.permute((1, 0))
    else:
        lhs = lhs.permute((1, 0))
    M: gl.constexpr = lhs.shape[0]
    N: gl.constexpr = rhs.shape[1]
    total = hopper.warpgroup_mma(lhs, rhs, gl.zeros((M, N), gl.float32, ACC))
    gl.store(addresses(c, M, N, ACC), total)


@gluon.jit
def matmul_explicit(
    a: hopper.tma.tensor_descriptor,
    b: hopper.tma.tensor_descriptor,
    c: gl.tensor,
    K_MAJOR: gl.constexpr,
    ACC: gl.constexpr,
    MULTICAST: gl.constexpr,
) -> None:
    lhs = gl.allocate_shared_memory(a.dtype, a.block_shape, a.layout)
    rhs = gl.allocate_shared_memory(b.dtype, b.block_shape, b.layout)
    full = hopper.mbarrier.allocate_mbarrier()
    hopper.mbarrier.init(full, count=1)
    hopper.mbarrier.expect(full, a.nbytes_per_cta + b.nbytes_per_cta)
    hopper.tma.async_load(a, [0, 0], full, lhs)
    hopper.tma.async_load(b, [0, 0], full, rhs, multicast=MULTICAST)
    hopper.mbarrier.wait(full, 0, deps=[lhs, rhs])
    hopper.mbarrier.invalidate(full)
    store_product(lhs, rhs, c, K_MAJOR, ACC)


@gluon.jit
def to_shared(source: gl.tensor, LAYOUT: gl.constexpr) -> gl.shared_memory_descriptor:
    THREADS: gl.constexpr = gl.BlockedLayout([1, 8], [8, 4], [4, 1], [1, 0])
    tile = gl.load(addresses(source, LAYOUT.shape[0], LAYOUT.shape[1], THREADS))
    return gl.allocate_shared_memory(tile.dtype, tile.shape, LAYOUT, tile)


@gluon.jit
def matmul_unswizzled(
    a: gl.tensor,
    b: gl.tensor,
    c: gl.tensor,
    A_LAYOUT: gl.constexpr,
    B_LAYOUT: gl.constexpr,
    K_MAJOR: gl.constexpr,
    ACC: gl.constexpr,
) -> None:
    lhs, rhs = to_shared(a, A_LAYOUT), to_shared(b, B_LAYOUT)
    hopper.fence_async_shared()
    store_product(lhs, rhs, c, K_MAJOR, ACC)


@gluon.jit
def produce(
    a: hopper.tma.tensor_descriptor,
    b: hopper.tma.tensor_descriptor,
    ring: gl.tuple,
    steps: gl.tensor,
) -> None:
    lhs, rhs, full, empty = ring
    for step in range(steps):
        slot, k = step % 2, step * a.block_shape[1]
        hopper.mbarrier.wait(empty.index(slot), (step // 2 + 1) % 2)
        hopper.mbarrier.expect(full.index(slot), a.nbytes_per_cta + b.nbytes_per_cta)
        hopper.tma.async_load(a, [0, k], full.index(slot), lhs.index(slot))
        hopper.tma.async_load(b, [k, 0], full.index(slot), rhs.index(slot))


@gluon.jit
def consume(c: gl.tensor, ring: gl.tuple, steps: gl.tensor, ACC: gl.constexpr) -> None:
    lhs, rhs, full, empty = ring
    M: gl.constexpr = lhs.shape[1]
    N: gl.constexpr = rhs.shape[2]
    total = gl.zeros((M, N), gl.float32, ACC)
    for step in range(steps):
        slot = step % 2
        hopper.mbarrier.wait(full.index(slot), step // 2 % 2)
        total = hopper.warpgroup_mma(lhs.index(slot), rhs.index(slot), total)
        hopper.mbarrier.arrive(empty.index(slot))
    gl.store(addresses(c, M, N, ACC), total)


@gluon.jit
def matmul_specialized(
    a: hopper.tma.tensor_descriptor,
    b: hopper.tma.tensor_descriptor,
    c: gl.tensor,
    steps: gl.tensor,
    ACC: gl.constexpr,
) -> None:
    lhs = gl.allocate_shared_memory(a.dtype, [2, a.block_shape[0], a.block_shape[1]], a.layout)
    rhs = gl.allocate_shared_memory(b.dtype, [2, b.block_shape[0], b.block_shape[1]], b.layout)
    full, empty = hopper.mbarrier.allocate_mbarrier(2), hopper.mbarrier.allocate_mbarrier(2)
    for slot in gl.static_range(2):
        hopper.mbarrier.init(full.index(slot), count=1)
        hopper.mbarrier.init(empty.index(slot), count=1)
    ring = (lhs, rhs, full, empty)
    gl.warp_specialize(
        [(consume, (c, ring, steps, ACC)), (produce, (a, b, ring, steps))], [1], [40]
    )
