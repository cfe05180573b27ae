"""ldmatrix, stmatrix, mma and wmma. PTX ISA, "Warp Level Matrix Multiply-Accumulate Instructions".

Each lane's arguments hold an address or the instruction's form, and then its registers, one a word.
"""

from __future__ import annotations

from gpu_lower.emulator.machine.banks import count_conflicts
from gpu_lower.emulator.machine.clocks import order_lanes
from gpu_lower.emulator.machine.memory import access
from gpu_lower.emulator.machine.numbers import decode, encode, read_item, type_bits, write_item
from gpu_lower.emulator.machine.state import ALL_LANES, B1, NEAREST, S32, WARP, WRITE, Thread, Warp
from gpu_lower.emulator.native.language import CHECK, Doubles, U16s, Words, copy_bytes

# The words of a lane's arguments.
ADDRESS, SPACE, STRIDE, M, N, K, A_TYPE, B_TYPE, C_TYPE, D_TYPE, FLAGS, REGISTERS = range(12)
TRANSPOSED, SATURATES, XOR_BITS, IS_WMMA = 1, 2, 4, 8
# Where each operand's registers start.
A_AT, B_AT, C_AT = REGISTERS, REGISTERS + 8, REGISTERS + 16


def move_matrices(warp: Warp, stores: bool) -> None:
    """Lane `8i + r` gives the address of row `r` of matrix `i`, and each lane has two elements of it."""
    first = warp.threads
    count, transposed = first.args[M], first.args[FLAGS] & TRANSPOSED
    order_lanes(warp, ALL_LANES)
    if CHECK:
        count_conflicts(warp, first.site, (1 << 8 * count) - 1, 16)
    row_data = U16s(first.cluster.matrices.address)
    for supplier in range(8 * count):
        thread, matrix, row = warp.threads.nth(supplier), supplier // 8, supplier % 8
        pointer = (
            0
            if stores
            else access(thread, thread.site, thread.args[SPACE], thread.args[ADDRESS], 16, 0, 0)
        )
        for column in range(8):
            place = column * 8 + row if transposed else row * 8 + column
            halves = U16s(warp.threads.nth(place // 2).args.address + 8 * (REGISTERS + matrix))
            if stores:
                row_data[column] = halves[place % 2]
            else:
                halves[place % 2] = U16s(pointer)[column]
        if stores:
            copy_bytes(
                access(
                    thread,
                    thread.site,
                    thread.args[SPACE],
                    thread.args[ADDRESS],
                    16,
                    WRITE,
                    row_data.address,
                ),
                row_data.address,
                16,
            )
    order_lanes(warp, ALL_LANES)


def packing(type: int) -> int:
    return max(32 // type_bits(type), 1)


def element_bits(registers: Words, index: int, type: int) -> int:
    return registers[index // packing(type)] >> index % packing(type) * type_bits(type)


def _set_element(registers: Words, index: int, type: int, bits: int) -> None:
    width = type_bits(type)
    if width >= 32:
        registers[index] = bits
        return
    shift, mask = index % packing(type) * width, (1 << width) - 1
    registers[index // packing(type)] = (
        registers[index // packing(type)] & ~(mask << shift) | (bits & mask) << shift
    )


def a_position(lane: int, index: int, type: int, rows: int, depth: int) -> int:
    """Where element `index` of a lane's fragment is in a row-major A."""
    each, register = packing(type), index // packing(type)
    row = lane // 4 + (register % 2 * 8 if rows == 16 else 0)
    return (
        row * depth
        + (register // 2 if rows == 16 else register) * 4 * each
        + lane % 4 * each
        + index % each
    )


def _operand(thread: Thread, at: int) -> Words:
    return Words(thread.args.address + 8 * at)


def to_sum(total: float, type: int, saturates: bool) -> int:
    if type != S32:
        return encode(total, type, NEAREST, False)
    return max(min(int(total), 0x7FFFFFFF), -0x80000000) if saturates else int(total)


def multiply_fragments(warp: Warp) -> None:
    """A wmma fragment's layout is not specified, so each lane just holds a run of a row-major matrix."""
    form = warp.threads.args
    m, n, k, flags = form[M], form[N], form[K], form[FLAGS]
    a = Doubles(warp.threads.cluster.matrices.address)
    b = Doubles(a.address + 8 * m * k)
    for lane in range(WARP):
        thread = warp.threads.nth(lane)
        for index in range(m * k // WARP):
            place = (
                lane * (m * k // WARP) + index
                if flags & IS_WMMA
                else a_position(lane, index, form[A_TYPE], m, k)
            )
            a[place] = decode(
                element_bits(_operand(thread, A_AT), index, form[A_TYPE]), form[A_TYPE]
            )
        for index in range(k * n // WARP):
            place = lane * (k * n // WARP) + index
            place = (
                place % n * k + place // n
                if flags & IS_WMMA
                else a_position(lane, index, form[B_TYPE], 8, k)
            )
            b[place] = decode(
                element_bits(_operand(thread, B_AT), index, form[B_TYPE]), form[B_TYPE]
            )
    for lane in range(WARP):
        thread = warp.threads.nth(lane)
        for index in range(m * n // WARP):
            row, column = lane // 4 + index // 2 * 8, lane % 4 * 2 + index % 2
            if flags & IS_WMMA:
                row, column = (
                    (lane * (m * n // WARP) + index) // n,
                    (lane * (m * n // WARP) + index) % n,
                )
            total = decode(element_bits(_operand(thread, C_AT), index, form[C_TYPE]), form[C_TYPE])
            for step in range(k):
                x, y = a[row * k + step], b[column * k + step]
                total += float(x != y) if form[A_TYPE] == B1 and flags & XOR_BITS else x * y
            _set_element(
                _operand(thread, A_AT),
                index,
                form[D_TYPE],
                to_sum(total, form[D_TYPE], flags & SATURATES != 0),
            )


def move_wmma(warp: Warp, stores: bool) -> None:
    """M and N are the matrix's own rows and columns, and K the elements that a fragment has room for."""
    order_lanes(warp, ALL_LANES)
    for lane in range(WARP):
        thread = warp.threads.nth(lane)
        form, registers = thread.args, _operand(thread, REGISTERS)
        type, share = form[A_TYPE], form[M] * form[N] // WARP
        width = type_bits(type) // 8
        for index in range(share if stores else form[K]):
            row, column = (
                (lane * share + index % share) // form[N],
                (lane * share + index % share) % form[N],
            )
            offset = (
                column * form[STRIDE] + row
                if form[FLAGS] & TRANSPOSED
                else row * form[STRIDE] + column
            )
            value = thread.cluster.matrices.address
            Words(value)[0] = element_bits(registers, index, type)
            pointer = access(
                thread,
                thread.site,
                form[SPACE],
                form[ADDRESS] + offset * width,
                width,
                WRITE * stores,
                value * stores,
            )
            if stores:
                write_item(pointer, width, Words(value)[0])
            else:
                _set_element(registers, index, type, read_item(pointer, width))
    order_lanes(warp, ALL_LANES)


def transpose_matrix(warp: Warp) -> None:
    """movmatrix."""
    for place in range(64):
        source = place % 8 * 8 + place // 8
        U16s(_operand(warp.threads.nth(place // 2), B_AT).address)[place % 2] = U16s(
            _operand(warp.threads.nth(source // 2), A_AT).address
        )[source % 2]
