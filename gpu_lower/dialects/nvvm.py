"""PTX's instructions as ops, as far as sm_90 goes. `needs` gives the first chip and PTX version."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gpu_lower.dialects.llvm.types import StructType
from gpu_lower.hopper import wgmma
from gpu_lower.ir import declaration, kinds
from gpu_lower.ir.builder import Builder
from gpu_lower.ir.core import Op
from gpu_lower.ir.declaration import directive, require, upgrader, verifier
from gpu_lower.ir.kinds import BOOL, UNIT, Enum, Kind
from gpu_lower.ir.types import F16, F32, I1, I16, I32, VectorType

if TYPE_CHECKING:
    from gpu_lower.ir.parser import Parser
    from gpu_lower.ir.printer import Printer
    from gpu_lower.ir.syntax import State


def declare(
    name: str, signature: str, syntax: str, traits: str = "", /, **attributes: Kind
) -> None:
    declaration.declare(f"nvvm.{name}", signature, syntax, f"device {traits}", **attributes)


_FALSE = BOOL.otherwise(False)
_SCOPE = Enum("nvvm.mem_scope<%>", "cta cluster gpu sys")
_ORDER = Enum("nvvm.mem_order<%>", "acquire release")
_PROXY = Enum("nvvm.proxy_kind<%>", "alias async async.global async.shared tensormap generic")
_LAYOUT = Enum("nvvm.mma_layout<%>", "row col")
_MMA_TYPE = Enum("nvvm.mma_type<%>", "f16 f32 tf32 bf16 s8 u8 s32 s4 u4 b1 f64 e4m3 e5m2")
_OVERFLOW = Enum("nvvm.mma_int_overflow<%>", "satfinite wrapped")
_SHAPE = kinds.Record("nvvm.shape", "m n k")
_IF = "(? , predicate = $predicate^ ?)"
_HINT = "(? l2_cache_hint = $hint^ ?)"
_AMPERE, _HOPPER, _WGMMA = "needs=80,70", "needs=90,80", "warpgroup needs=90,80 only=sm_90a"

# Registers that do not change while a thread runs, and those that do.
_VECTORS = (
    "tid",
    "ntid",
    "ctaid",
    "nctaid",
    "clusterid",
    "nclusterid",
    "cluster.ctaid",
    "cluster.nctaid",
)
STEADY_REGISTERS = (
    *(f"{name}.{axis}" for name in _VECTORS for axis in "xyz"),
    *(f"lanemask.{name}" for name in ("eq", "ge", "gt", "le", "lt")),
    *(f"{name}.smem.size" for name in ("aggr", "dynamic", "total")),
    *(f"envreg{number}" for number in range(32)),
    *("cluster.ctarank", "cluster.nctarank", "laneid", "warpsize", "nwarpid", "nsmid", "gridid"),
)
CHANGING_REGISTERS = ("warpid", "smid", "clock", "clock64", "globaltimer", "globaltimer.lo")
for _name in (*STEADY_REGISTERS, *CHANGING_REGISTERS):
    declare(
        f"read.ptx.sreg.{_name}",
        "-> result: i64" if _name in ("clock64", "globaltimer") else "-> result: i32",
        "&range attrs : type($result)",
        "pure " * (_name in STEADY_REGISTERS) + "needs=90" * ("cluster" in _name),
    )


@directive(
    "range", *(f"nvvm.read.ptx.sreg.{name}" for name in (*STEADY_REGISTERS, *CHANGING_REGISTERS))
)
class _Range:
    """A hint, which is dropped: a wrong one would give wrong results."""

    shows = ("range",)

    @staticmethod
    def parse(parser: Parser, state: State) -> None:
        if parser.accept("range"):
            parser.balanced()

    @staticmethod
    def print(printer: Printer, op: Op) -> None:
        return


for _name, _traits in (
    ("barrier0", ""),
    ("breakpoint", ""),
    ("exit", ""),
    ("cp.async.commit.group", _AMPERE),
    ("cp.async.bulk.commit.group", _HOPPER),
    ("fence.mbarrier.init", _HOPPER),
    ("fence.sc.cluster", _HOPPER),
    ("wgmma.fence.aligned", _WGMMA),
    ("wgmma.commit.group.sync.aligned", _WGMMA),
):
    declare(_name, "", "attrs", _traits)
for _name in ("arrive", "arrive.relaxed", "wait"):
    declare(f"cluster.{_name}", "", "attrs", _HOPPER, aligned=UNIT)

declare(
    "barrier",
    "barrier: i32?, threads: i32?, condition: i32? -> result_: i32?",
    "(? id = $barrier^ ?) (? number_of_threads = $threads^ ?) (? #$reductionOp^ $condition ?) "
    "(? -> type($result_)^ ?) attrs",
    reductionOp=Enum("nvvm.reduction<%>", "popc and or").optional,
)
declare(
    "barrier.arrive",
    "barrier: i32?, threads: i32",
    "(? id = $barrier^ ?) number_of_threads = $threads attrs",
)
declare("bar.warp.sync", "mask: i32", "$mask attrs : type($mask)")
declare("nanosleep", "duration: i32", "attrs $duration", "needs=70,63")
declare(
    "pmevent",
    "",
    "attrs (? id = $eventId^ ?) (? mask = $maskedEventId^ ?)",
    eventId=kinds.I32.optional,
    maskedEventId=kinds.Integer(I16).optional,
)
declare(
    "griddepcontrol",
    "",
    "$kind attrs",
    _HOPPER,
    kind=Enum("nvvm<grid_dep_action %>", "wait launch_dependents"),
)
declare(
    "setmaxregister",
    "",
    "$action $regCount attrs",
    _WGMMA,
    regCount=kinds.I32,
    action=Enum("nvvm<action %>", "decrease increase"),
)

declare("memory.barrier", "", "#$scope attrs", scope=_SCOPE)
declare(
    "fence.proxy",
    "",
    "attrs",
    "needs=70,75",
    kind=_PROXY,
    space=Enum("nvvm.shared_space<%>", "cta cluster").optional,
)
_PROXIES = {"fromProxy": _PROXY.otherwise("generic"), "toProxy": _PROXY.otherwise("tensormap")}
_BETWEEN = "(? from_proxy = $fromProxy^ ?) (? to_proxy = $toProxy^ ?) attrs"
declare(
    "fence.proxy.acquire",
    "address: ptr, size: i32",
    f"$scope $address , $size {_BETWEEN} &generic",
    "needs=90,83",
    scope=_SCOPE,
    **_PROXIES,
)
declare("fence.proxy.release", "", f"$scope {_BETWEEN}", "needs=90,83", scope=_SCOPE, **_PROXIES)
declare(
    "fence.proxy.sync_restrict",
    "",
    "attrs",
    "needs=90,86",
    order=_ORDER,
    fromProxy=_PROXY.otherwise("generic"),
    toProxy=_PROXY.otherwise("async"),
)
declare("fence.sync_restrict", "", "attrs", "needs=90,86", order=_ORDER)

declare("elect.sync", "mask: i32? -> result: i1", "(? $mask^ ?) attrs -> type($result)", _HOPPER)
declare(
    "shfl.sync",
    "mask: i32, value: i32 or f32, offset: i32, clamp: i32 -> result: any",
    "$kind $mask , $value , $offset , $clamp attrs : type($value) -> type($result)",
    kind=Enum("nvvm<shfl_kind %>", "bfly up down idx"),
    return_value_and_is_valid=UNIT,
)
declare(
    "vote.sync",
    "mask: i32, condition: i1 -> result: i32 or i1",
    "$kind $mask , $condition attrs -> type($result)",
    kind=Enum("nvvm<vote_sync_kind %>", "any all ballot uni"),
)
declare(
    "vote.ballot.sync",
    "mask: i32, condition: i1 -> result: i32",
    "$mask , $condition attrs : type($result)",
    "old",
)
declare(
    "match.sync",
    "mask: i32, value: i32 or i64 -> result: any",
    "$kind $mask , $value attrs : type($value) -> type($result)",
    "needs=70",
    kind=Enum("nvvm<match_sync_kind %>", "any all"),
)
declare(
    "redux.sync",
    "value: i32 or f32, mask: i32 -> result: like(value)",
    "$kind $value , $mask attrs : type($value) -> type($result)",
    _AMPERE,
    kind=Enum("nvvm<redux_kind %>", "add and max min or umax umin xor fmin fmax"),
    abs=_FALSE,
    nan=_FALSE,
)
declare(
    "mapa",
    "address: ptr, rank: i32 -> result: ptr",
    "$address , $rank attrs : type($address) -> type($result)",
    f"pure {_HOPPER}",
)

_ORDERED = {"scope": _SCOPE.otherwise("cta"), "relaxed": _FALSE}
_STATE = "(? -> type($state)^ ?)"
declare(
    "mbarrier.init",
    "address: ptr, count: i32, predicate: i1?",
    f"$address , $count {_IF} attrs : types",
    _AMPERE,
)
declare("mbarrier.inval", "address: ptr", "$address attrs : types", _AMPERE)
for _name in ("arrive", "arrive_drop"):
    declare(
        f"mbarrier.{_name}",
        "address: ptr, count: i32? -> state: i64?",
        f"$address (? , $count^ ?) attrs : type($address) {_STATE}",
        _AMPERE,
        **_ORDERED,
    )
    declare(
        f"mbarrier.{_name}.nocomplete",
        "address: ptr, count: i32 -> state: i64",
        "$address , $count attrs : types -> type($state)",
        _AMPERE,
    )
declare(
    "mbarrier.arrive.expect_tx",
    "address: ptr, count: i32, predicate: i1? -> state: i64?",
    f"$address , $count {_IF} attrs : types {_STATE}",
    _HOPPER,
    **_ORDERED,
)
declare(
    "mbarrier.arrive_drop.expect_tx",
    "address: ptr, count: i32 -> state: i64?",
    f"$address , $count attrs : types {_STATE}",
    _HOPPER,
    **_ORDERED,
)
for _name in ("expect_tx", "complete_tx"):
    declare(
        f"mbarrier.{_name}",
        "address: ptr, count: i32",
        "$address , $count attrs : types",
        _HOPPER,
        scope=_ORDERED["scope"],
    )
declare(
    "mbarrier.test.wait",
    "address: ptr, state: i32 or i64 -> result: i1",
    "$address , $state attrs : types -> type($result)",
    _AMPERE,
    **_ORDERED,
)
declare(
    "mbarrier.try_wait",
    "address: ptr, state: i32 or i64, ticks: i32? -> result: i1",
    "$address , $state (? , $ticks^ ?) attrs : types -> type($result)",
    _HOPPER,
    **_ORDERED,
)
declare(
    "mbarrier.try_wait.parity",
    "address: ptr, state: i32, ticks: i32",
    "$address , $state , $ticks attrs : types",
    _HOPPER,
)
declare("cp.async.mbarrier.arrive", "address: ptr", "$address attrs : types", _AMPERE, noinc=_FALSE)

# Older releases had a second op of each of these, for pointers to shared memory.
SHARED_TWINS = (
    *(
        f"mbarrier.{name}"
        for name in (
            "init",
            "inval",
            "arrive",
            "arrive.nocomplete",
            "arrive.expect_tx",
            "test.wait",
            "try_wait.parity",
        )
    ),
    "cp.async.mbarrier.arrive",
)
for _name in SHARED_TWINS:
    declaration.alias(f"nvvm.{_name}.shared", f"nvvm.{_name}")

declare(
    "cp.async.shared.global",
    "target: ptr, source: ptr, available: i32?",
    "$target , $source , $size , cache = $modifier (? , $available^ ?) attrs : types",
    _AMPERE,
    size=kinds.I32,
    modifier=Enum("nvvm<load_cache_modifier %>", "ca cg"),
)
declare("cp.async.wait.group", "", "$n attrs", _AMPERE, n=kinds.I32)
declare("cp.async.bulk.wait_group", "", "$group attrs", _HOPPER, group=kinds.I32, read=UNIT)

_ENDS, _MULTICAST = "attrs : type($target) , type($source)", "(? multicast_mask = $multicast^ ?)"
_BULK = "target: ptr, source: ptr"
declare(
    "cp.async.bulk.shared.cluster.global",
    f"{_BULK}, barrier: !llvm.ptr<3>, size: i32, multicast: i16?, hint: i64?",
    f"$target , $source , $barrier , $size {_MULTICAST} {_HINT} {_ENDS}",
    _HOPPER,
)
declare(
    "cp.async.bulk.shared.cluster.shared.cta",
    f"{_BULK}, barrier: !llvm.ptr<3>, size: i32",
    f"$target , $source , $barrier , $size {_ENDS}",
    _HOPPER,
)
declare(
    "cp.async.bulk.global.shared.cta",
    f"{_BULK}, size: i32, hint: i64?, byte_mask: i16?",
    f"$target , $source , $size {_HINT} (? byte_mask = $byte_mask^ ?) {_ENDS}",
    _HOPPER,
)
declare(
    "cp.async.bulk.prefetch",
    "source: ptr, size: i32, hint: i64?",
    f"$source , $size {_HINT} attrs : type($source)",
    _HOPPER,
)

_BOX, _IM2COL = "box [ $coordinates ]", "(? im2col [ $offsets^ ] ?)"
_LOAD_MODE = Enum("nvvm.tma_load_mode<%>", "tile im2col").otherwise("tile")
_STORE_MODE = Enum("nvvm.tma_store_mode<%>", "tile im2col").otherwise("tile")
declare(
    "cp.async.bulk.tensor.shared.cluster.global",
    f"{_BULK}, coordinates: i32*, barrier: !llvm.ptr<3>, offsets: i16*, multicast: i16?, hint: i64?, predicate: i1?",
    f"$target , $source , $barrier , {_BOX} {_IM2COL} {_MULTICAST} {_HINT} (? predicate = $predicate^ ?) {_ENDS}",
    _HOPPER,
    mode=_LOAD_MODE,
    isCTAOnly=_FALSE,
)
declare(
    "cp.async.bulk.tensor.global.shared.cta",
    f"{_BULK}, coordinates: i32*, hint: i64?, predicate: i1?",
    f"$target , $source , {_BOX} {_HINT} {_IF} {_ENDS}",
    _HOPPER,
    mode=_STORE_MODE,
)
declare(
    "cp.async.bulk.tensor.reduce",
    f"{_BULK}, coordinates: i32*, hint: i64?",
    f"$target , $source , {_BOX} {_HINT} {_ENDS}",
    _HOPPER,
    redKind=Enum("nvvm.tma_redux_kind<%>", "add max min inc dec and or xor"),
    mode=_STORE_MODE,
)
declare(
    "cp.async.bulk.tensor.prefetch",
    "source: ptr, coordinates: i32*, offsets: i16*, hint: i64?",
    f"$source , {_BOX} {_IM2COL} {_HINT} attrs : type($source)",
    _HOPPER,
    mode=_LOAD_MODE,
)
declare(
    "prefetch",
    "address: ptr, predicate: i1?",
    "(? level = $cacheLevel^ (? uniform $uniform^ ?) , ?) "
    "(? tensormap $tensormap^ (? in_param_space $in_param_space^ ?) , ?) "
    f"(? evict_priority = $evictPriority^ , ?) $address {_IF} attrs : types",
    cacheLevel=Enum("nvvm<prefetch_cache_level %>", "L1 L2").optional,
    evictPriority=Enum("nvvm<cache_eviction_priority %>", "evict_normal evict_last").optional,
    tensormap=UNIT,
    uniform=UNIT,
    in_param_space=UNIT,
)
declare(
    "prefetch.tensormap", "address: ptr, predicate: i1?", f"$address {_IF} attrs : types", "old"
)

_RELU = {"relu": _FALSE}
_ROUNDED = {
    "rnd": Enum("nvvm.fp_rnd_mode<%>", "none rn rm rp rz rna").otherwise("none"),
    "sat": Enum("nvvm.sat_mode<%>", "none satfinite").otherwise("none"),
}
_FP8 = kinds.Kind("f8E4M3FN or f8E5M2", lambda type: str(type) in ("f8E4M3FN", "f8E5M2"))
_BYTES, _ADA = "i16 or vector<2xi8>", "pure needs=89,78"
declare(
    "convert.float.to.tf32",
    "a: f32 -> result: i32",
    "$a attrs",
    f"pure {_AMPERE}",
    **_ROUNDED,
    **_RELU,
)
for _name in ("f16", "bf16"):
    declare(
        f"convert.f32x2.to.{_name}x2",
        f"a: f32, b: f32 -> result: vector<2x{_name}>",
        "$a , $b attrs : type($result)",
        f"pure {_AMPERE}",
        **_ROUNDED,
        **_RELU,
    )
declare(
    "convert.f32x2.to.f8x2",
    f"a: f32, b: f32 -> result: {_BYTES}",
    "$a , $b attrs : type($result) _ ( $dstTy )",
    _ADA,
    dstTy=_FP8,
    **_ROUNDED,
    **_RELU,
)
declare(
    "convert.f16x2.to.f8x2",
    f"a: vector<2xf16> -> result: {_BYTES}",
    "$a attrs : type($a) -> type($result) _ ( $dstTy )",
    _ADA,
    dstTy=_FP8,
    **_RELU,
)
declare(
    "convert.f8x2.to.f16x2",
    "a: vector<2xi8> -> result: vector<2xf16>",
    "$a attrs : type($a) _ ( $srcType ) -> type($result)",
    _ADA,
    srcType=_FP8,
    **_RELU,
)
declare("rcp.approx.ftz.f", "a: f32 -> result: f32", "$a attrs : type($result)", "pure")
declare(
    "prmt",
    "low: i32, high: i32?, selector: i32 -> result: i32",
    "#$mode $selector , $low (? , $high^ ?) attrs : type($result)",
    "pure",
    mode=Enum("nvvm.permute_mode<%>", "default f4e b4e rc8 ecl ecr rc16"),
)
_SIGN = Enum("nvvm.dot_accumulate_type<%>", "signed unsigned")
_DOT = "$a $a_type , $b $b_type , $c attrs : type($a) , type($b)"
_ADDEND = "b: vector<4xi8>, c: i32 -> result: i32"
declare(
    "dot.accumulate.4way",
    f"a: vector<4xi8>, {_ADDEND}",
    _DOT,
    "pure needs=61",
    a_type=_SIGN,
    b_type=_SIGN,
)
declare(
    "dot.accumulate.2way",
    f"a: vector<2xi16>, {_ADDEND}",
    _DOT,
    "pure needs=61",
    a_type=_SIGN,
    b_type=_SIGN,
    b_hi=BOOL,
)
declare(
    "inline_ptx",
    "inputs: any*, updated: any*, predicate: i1? -> outputs: any*",
    "$ptxCode (? ro ( $inputs^ : type($inputs) ) ?) (? rw ( $updated^ : type($updated) ) ?) "
    f"{_IF} attrs (? -> type($outputs)^ ?)",
    ptxCode=kinds.STRING,
)

_MATRIX: dict[str, Kind] = {
    "layout": _LAYOUT,
    "shape": kinds.Record("nvvm.ld_st_matrix_shape", "m n").optional,
    "eltType": Enum("nvvm.ld_st_matrix_elt_type<%>", "b16").optional,
}
declare(
    "ldmatrix",
    "address: ptr -> result: any",
    "$address attrs : fntype",
    "needs=75,65",
    num=kinds.I32,
    **_MATRIX,
)
declare(
    "stmatrix",
    "address: ptr, values: i32*",
    "$address , $values attrs : types",
    "needs=90,78",
    **_MATRIX,
)
declare(
    "mma.sync",
    "a: any*, b: any*, c: any* -> result: struct",
    "A [ $a ] B [ $b ] C [ $c ] attrs : &types",
    "needs=70,64",
    shape=_SHAPE,
    layoutA=_LAYOUT,
    layoutB=_LAYOUT,
    b1Op=Enum("nvvm.mma_b1op<%>", "none xor_popc and_popc").optional,
    intOverflowBehavior=_OVERFLOW.optional,
    multiplicandAPtxType=_MMA_TYPE.optional,
    multiplicandBPtxType=_MMA_TYPE.optional,
)
_MNK: dict[str, Kind] = dict.fromkeys("mnk", kinds.I32)
declare(
    "wmma.load",
    "address: ptr, stride: i32 -> result: any",
    "$address , $stride attrs : fntype($address)",
    "needs=70,63",
    layout=_LAYOUT,
    eltype=_MMA_TYPE,
    frag=Enum("nvvm.mma_frag<%>", "a b c"),
    **_MNK,
)
declare(
    "wmma.store",
    "address: ptr, values: any*, stride: i32",
    "$address , $stride , $values attrs : type($address) , type($values)",
    "needs=70,63",
    layout=_LAYOUT,
    eltype=_MMA_TYPE,
    **_MNK,
)
declare(
    "wmma.mma",
    "values: any* -> result: struct",
    "$values attrs : fntype",
    "needs=70,63",
    layoutA=_LAYOUT,
    layoutB=_LAYOUT,
    eltypeA=_MMA_TYPE,
    eltypeB=_MMA_TYPE,
    **_MNK,
)

_WGMMA_TYPE = Enum("nvvm.wgmma_type<%>", "f16 tf32 u8 s8 b1 bf16 e4m3 e5m2 f32 s32")
_SCALE = Enum("nvvm.wgmma_scale_in<%>", "one neg")
declare("wgmma.wait.group.sync.aligned", "", "attrs $group", _WGMMA, group=kinds.I64)
declare(
    "wgmma.mma_async",
    "d: struct, a: i64, b: i64 -> result: like(d)",
    "$a , $b , $d , $shape , D _ [ $typeD , #$scaleD (? , $satfinite^ ?) ] , "
    "A _ [ $typeA , #$scaleA , $layoutA ] , B _ [ $typeB , #$scaleB , $layoutB ] "
    "attrs : type($d) -> type($result)",
    _WGMMA,
    shape=_SHAPE,
    **dict.fromkeys(("typeA", "typeB", "typeD"), _WGMMA_TYPE),
    scaleD=Enum("nvvm.wgmma_scale_out<%>", "zero one"),
    scaleA=_SCALE,
    scaleB=_SCALE,
    layoutA=_LAYOUT,
    layoutB=_LAYOUT,
    satfinite=_OVERFLOW.optional,
)


@directive("generic", "nvvm.fence.proxy.acquire")
class _GenericAddress:
    @staticmethod
    def parse(parser: Parser, state: State) -> None:
        state.types["address"] = [state.operands["address"][0].type]

    @staticmethod
    def print(printer: Printer, op: Op) -> None:
        return


@directive("types", "nvvm.mma.sync")
class _FragmentTypes:
    @staticmethod
    def parse(parser: Parser, state: State) -> None:
        type = parser.function_type()
        require(
            len(type.inputs) == 3 and len(type.results) == 1,
            "it takes one type for each of A, B and C",
        )
        for name, each in zip("abc", type.inputs, strict=True):
            state.types[name] = [each] * len(state.operands[name])
        state.types["result"] = list(type.results)

    @staticmethod
    def print(printer: Printer, op: Op) -> None:
        printer.item(
            f"({', '.join(group[0].type.text for group in op.groups())}) -> {op.result.type}"
        )


@upgrader("nvvm.vote.ballot.sync")
def _upgrade_ballot(op: Op, b: Builder) -> None:
    op.replace([b("nvvm.vote.sync", *op.operands, to=I32, kind="ballot")])


@upgrader("nvvm.prefetch.tensormap")
def _upgrade_prefetch(op: Op, b: Builder) -> None:
    b.op("nvvm.prefetch", *op.operands, tensormap=True)
    op.erase()


@upgrader("nvvm.ldmatrix", "nvvm.stmatrix")
def _add_matrix_shape(op: Op, b: Builder) -> None:
    op.attrs = {"shape": (8, 8), "eltType": "b16"} | op.attrs


@upgrader("nvvm.mma.sync")
def _add_operand_types(op: Op, b: Builder) -> None:
    require(all(op.groups()), "each of A, B and C needs registers")
    for name, group in zip("AB", op.groups(), strict=False):
        if implied := {"f16": "f16", "f64": "f64"}.get(group[0].type.scalar.text):
            op.attrs.setdefault(f"multiplicand{name}PtxType", implied)
        require(f"multiplicand{name}PtxType" in op.attrs, f"it needs multiplicand{name}PtxType")


def wgmma_instruction(op: Op) -> wgmma.Instruction:
    flags = op.layoutA == "col", op.layoutB == "row", op.scaleA == "neg", op.scaleB == "neg"
    return wgmma.Instruction(
        op.shape[1], op.typeA, op.typeB, op.typeD, *flags, op.satfinite == "satfinite"
    )


def register_type(name: str) -> Any:
    """What holds one register's worth of an accumulator of a PTX type."""
    return {"f32": F32, "f16": VectorType((2,), F16)}.get(name, I32)


@verifier("nvvm.wgmma.mma_async")
def _verify_wgmma(op: Op) -> None:
    instruction = wgmma_instruction(op)
    require(not instruction.problem(), instruction.problem())
    wanted = (wgmma.M, instruction.n, instruction.k)
    require(op.shape == wanted, f"its shape for {op.typeA} must be {wanted}, but it is {op.shape}")
    members = op.d.type.members
    fits = len(members) == instruction.registers and len(set(members)) == 1
    require(fits, f"its accumulator must be {instruction.registers} registers of one type")


@verifier("nvvm.setmaxregister")
def _verify_registers(op: Op) -> None:
    count = op.regCount
    require(
        24 <= count <= 256 and count % 8 == 0,
        f"the count must be a multiple of 8 from 24 to 256, but it is {count}",
    )


@verifier("nvvm.ldmatrix", "nvvm.stmatrix")
def _verify_matrix(op: Op) -> None:
    count = op.num if op.results else len(op.values)
    require(count in (1, 2, 4), f"it moves 1, 2 or 4 matrices, not {count}")
    require(op.shape in (None, (8, 8)), "shapes other than 8x8 need Blackwell")
    require(
        not op.results or op.result.type is (StructType((I32,) * count) if count > 1 else I32),
        f"it gives {count} i32",
    )


@verifier("nvvm.shfl.sync", "nvvm.match.sync", "nvvm.vote.sync")
def _verify_warp_result(op: Op) -> None:
    wanted = op.value.type if op.name == "nvvm.shfl.sync" else I32
    if op.name == "nvvm.vote.sync":
        wanted = I32 if op.kind == "ballot" else I1
    elif op.kind == "all" or op.attrs.get("return_value_and_is_valid"):
        wanted = StructType((wanted, I1))
    require(op.result.type is wanted, f"its result must be {wanted}")


@verifier("nvvm.redux.sync")
def _verify_redux(op: Op) -> None:
    require(op.value.type is I32 and op.kind[0] != "f", "reducing floats needs Blackwell (sm_100a)")


@verifier("nvvm.barrier", "nvvm.barrier.arrive")
def _verify_barrier(op: Op) -> None:
    number, threads = (value and value.integer for value in (op.barrier, op.threads))
    require(
        number is None or 0 <= number < 16,
        f"a barrier's number must be from 0 to 15, but it is {number}",
    )
    require(
        threads is None or (threads > 0 and threads % 32 == 0),
        f"its threads must be a multiple of 32, but they are {threads}",
    )
    if op.name == "nvvm.barrier":
        require(
            bool(op.reductionOp) == bool(op.condition) == bool(op.results),
            "a reduction needs an operand and a result",
        )


@verifier("nvvm.cp.async.shared.global")
def _verify_async_copy(op: Op) -> None:
    require(
        op.size in ((16,) if op.modifier == "cg" else (4, 8, 16)),
        f"it copies 4, 8 or 16 bytes (16 with cg), not {op.size}",
    )


@verifier(
    *(
        f"nvvm.cp.async.bulk.tensor.{name}"
        for name in ("shared.cluster.global", "global.shared.cta", "reduce", "prefetch")
    )
)
def _verify_rank(op: Op) -> None:
    require(
        1 <= len(op.coordinates) <= 5,
        f"it takes from 1 to 5 coordinates, not {len(op.coordinates)}",
    )


@verifier("nvvm.cp.async.bulk.global.shared.cta")
def _verify_byte_mask(op: Op) -> None:
    require(not op.byte_mask, "byte_mask needs Blackwell (sm_100)")
