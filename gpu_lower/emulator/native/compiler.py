"""From the syntax trees of native functions to LLVM IR."""

from __future__ import annotations

import ast
import inspect
import struct
from collections.abc import Iterable
from types import ModuleType
from typing import Any, NamedTuple

from gpu_lower.emulator.native import language
from gpu_lower.emulator.native.language import F32, Array, Doubles, Floats, Pointer, Record

_INTEGER = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "sdiv", ast.Mod: "srem",
    ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "shl", ast.RShift: "ashr",
}  # fmt: skip
_FLOAT = {ast.Add: "fadd contract", ast.Sub: "fsub", ast.Mult: "fmul contract", ast.Div: "fdiv"}
_COMPARISONS = {
    ast.Eq: ("eq", "oeq"), ast.NotEq: ("ne", "une"), ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"), ast.Gt: ("sgt", "ogt"), ast.GtE: ("sge", "oge"),
}  # fmt: skip
_CONVERSIONS = {
    ("i64", "double"): "sitofp", ("i64", "float"): "sitofp", ("double", "i64"): "fptosi",
    ("float", "i64"): "fptosi", ("float", "double"): "fpext", ("double", "float"): "fptrunc",
}  # fmt: skip


class _Value(NamedTuple):
    text: str
    kind: Any  # int, float, F32, or a subclass of Pointer.

    def __str__(self) -> str:
        return f"{_llvm(self.kind)} {self.text}"


def _llvm(kind: Any) -> str:
    return (
        "void" if kind is None else "double" if kind is float else "float" if kind is F32 else "i64"
    )


def _signature(function: Any) -> tuple[dict[str, Any], Any]:
    kinds = {
        name: int if kind is bool else kind
        for name, kind in inspect.get_annotations(function, eval_str=True).items()
    }
    return kinds, kinds.pop("return")


class _Function:
    def __init__(self, function: Any, prefix: str, check: bool) -> None:
        self.scope, self.prefix = function.__globals__ | {"CHECK": check}, prefix
        self.parameters, self.result = _signature(function)
        self.variables: dict[str, Any] = {}
        self.lines: list[str] = []
        self.loops: list[tuple[str, str]] = []

    def text(self, node: ast.FunctionDef) -> str:
        for name, kind in self.parameters.items():
            self.assign(ast.Name(name), _Value(f"%{name}", kind))
        self.statements(node.body)
        head = ", ".join(f"{_llvm(kind)} %{name}" for name, kind in self.parameters.items())
        slots = [f"%{name}.slot = alloca {_llvm(kind)}" for name, kind in self.variables.items()]
        ending = "unreachable" if self.result else "ret void"
        return "\n".join(
            [
                f'define {_llvm(self.result)} @"{self.prefix}{node.name}"({head}) {{',
                *slots,
                *self.lines,
                ending,
                "}",
            ]
        )

    def fresh(self) -> str:
        self.lines.append("")
        return f"t.{len(self.lines)}"

    def emit(self, text: str, kind: Any = int) -> _Value:
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {text}")
        return _Value(name, kind)

    def jump(self, target: str, following: str = "") -> None:
        self.lines += [f"br label %{target}", f"{following or self.fresh()}:"]

    def branch(self, test: ast.expr, yes: str, no: str) -> None:
        """Continues at `yes`."""
        self.lines += [
            f"br i1 {self.truth(self.value(test))}, label %{yes}, label %{no}",
            f"{yes}:",
        ]

    def truth(self, value: _Value) -> str:
        return self.emit(f"icmp ne {value}, 0").text

    def convert(self, value: _Value, kind: Any) -> _Value:
        name = _CONVERSIONS.get((_llvm(value.kind), _llvm(kind)))
        return (
            self.emit(f"{name} {value} to {_llvm(kind)}", kind)
            if name
            else _Value(value.text, kind)
        )

    def place(self, node: ast.Attribute | ast.Subscript) -> tuple[str, Any, Any]:
        """The address of a field or an item, the array that it is stored as, and its kind."""
        base = self.value(node.value)
        if isinstance(node, ast.Attribute):
            array, index = base.kind.storage, f"i64 {base.kind.positions[node.attr]}"
            kind = Record.kinds.get(base.kind.__annotations__[node.attr], int)
        else:
            array, index = base.kind, str(self.value(node.slice))
            kind = {Floats: F32, Doubles: float}.get(array, int)
        pointer = self.emit(f"inttoptr {base} to ptr").text
        return (
            self.emit(f"getelementptr inbounds {array.llvm}, ptr {pointer}, {index}").text,
            array,
            kind,
        )

    def assign(self, target: ast.expr, value: _Value) -> None:
        if isinstance(target, ast.Name):
            value = self.convert(value, self.variables.setdefault(target.id, value.kind))
            self.lines.append(f"store {value}, ptr %{target.id}.slot")
            return
        assert isinstance(target, ast.Attribute | ast.Subscript)
        address, array, kind = self.place(target)
        value = self.convert(value, kind)
        text = (
            value.text
            if array.llvm == _llvm(kind)
            else self.emit(f"trunc {value} to {array.llvm}").text
        )
        self.lines.append(f"store {array.llvm} {text}, ptr {address}, align 1")

    def statements(self, nodes: Iterable[ast.stmt]) -> None:
        for node in nodes:
            getattr(self, f"do_{type(node).__name__.lower()}")(node)

    def do_expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.value(node.value)

    def do_assign(self, node: ast.Assign) -> None:
        sources = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        values = [self.value(each) for each in sources]
        for target in node.targets:
            for each, value in zip(
                target.elts if isinstance(target, ast.Tuple) else [target], values, strict=True
            ):
                self.assign(each, value)

    def do_augassign(self, node: ast.AugAssign) -> None:
        self.assign(node.target, self.value(ast.BinOp(node.target, node.op, node.value)))

    def do_return(self, node: ast.Return) -> None:
        self.lines.append(
            f"ret {self.convert(self.value(node.value), self.result) if node.value else 'void'}"
        )
        self.lines.append(f"{self.fresh()}:")

    def do_if(self, node: ast.If) -> None:
        yes, no, after = self.fresh(), self.fresh(), self.fresh()
        self.branch(node.test, yes, no)
        self.statements(node.body)
        self.jump(after, no)
        self.statements(node.orelse)
        self.jump(after, after)

    def do_while(self, node: ast.While, advance: Iterable[ast.stmt] = ()) -> None:
        head, body, step, after = (self.fresh() for _ in range(4))
        self.jump(head, head)
        self.branch(node.test, body, after)
        self.loops.append((step, after))
        self.statements(node.body)
        self.loops.pop()
        self.jump(step, step)
        self.statements(advance)
        self.jump(head, after)

    def do_for(self, node: ast.For) -> None:
        """Over a `range` that counts up."""
        assert isinstance(node.iter, ast.Call)
        given = node.iter.args
        bounds = (
            [ast.Constant(0)] * (len(given) == 1) + given + [ast.Constant(1)] * (len(given) < 3)
        )
        stop, step = ast.Name(self.fresh()), ast.Name(self.fresh())
        for target, bound in zip((node.target, stop, step), bounds, strict=True):
            self.assign(target, self.value(bound))
        loop = ast.While(ast.Compare(node.target, [ast.Lt()], [stop]), node.body, [])
        self.do_while(loop, [ast.Assign([node.target], ast.BinOp(node.target, ast.Add(), step))])

    def do_break(self, node: ast.Break) -> None:
        self.jump(self.loops[-1][1])

    def do_continue(self, node: ast.Continue) -> None:
        self.jump(self.loops[-1][0])

    def value(self, node: ast.expr) -> _Value:
        found: _Value = getattr(self, f"of_{type(node).__name__.lower()}")(node)
        return found

    def of_constant(self, node: ast.Constant) -> _Value:
        if isinstance(node.value, float):
            return _Value(f"0x{struct.pack('>d', node.value).hex()}", float)
        assert isinstance(node.value, int)
        return _Value(str((node.value + (1 << 63)) % (1 << 64) - (1 << 63)), int)

    def of_name(self, node: ast.Name) -> _Value:
        if node.id not in self.variables:
            return self.of_constant(ast.Constant(self.scope[node.id]))
        return self.emit(
            f"load {_llvm(self.variables[node.id])}, ptr %{node.id}.slot", self.variables[node.id]
        )

    def static(self, node: ast.expr) -> Any:
        """The module, class or function that an expression names, if it names one."""
        if isinstance(node, ast.Attribute):
            return getattr(self.static(node.value), node.attr, None)
        if isinstance(node, ast.Name) and node.id not in self.variables:
            return self.scope.get(node.id) or {
                "min": min,
                "max": max,
                "int": int,
                "float": float,
            }.get(node.id)
        return None

    def of_attribute(self, node: ast.Attribute | ast.Subscript) -> _Value:
        if isinstance(node, ast.Attribute):
            if self.static(node.value) is not None:
                return self.of_constant(ast.Constant(self.static(node)))
            if node.attr == "address":
                return _Value(self.value(node.value).text, int)
        address, array, kind = self.place(node)
        loaded = self.emit(f"load {array.llvm}, ptr {address}, align 1", kind)
        if array.llvm == _llvm(kind):
            return loaded
        return self.emit(
            f"{'sext' if array.item(-1).value < 0 else 'zext'} {array.llvm} {loaded.text} to i64"
        )

    of_subscript = of_attribute

    def unified(self, *nodes: ast.expr) -> list[_Value]:
        values = [self.value(node) for node in nodes]
        kind = next(
            (each for each in (float, F32) if any(value.kind is each for value in values)), int
        )
        return [self.convert(value, kind) for value in values]

    def of_binop(self, node: ast.BinOp) -> _Value:
        left, right = self.unified(node.left, node.right)
        return self.emit(
            f"{(_INTEGER if left.kind is int else _FLOAT)[type(node.op)]} {left}, {right.text}",
            left.kind,
        )

    def of_unaryop(self, node: ast.UnaryOp) -> _Value:
        value = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return self.emit(f"zext i1 {self.emit(f'icmp eq {value}, 0').text} to i64")
        if value.kind is not int:
            return self.emit(f"fneg {value}", value.kind)
        return self.emit(
            f"xor {value}, -1" if isinstance(node.op, ast.Invert) else f"sub i64 0, {value.text}"
        )

    def of_compare(self, node: ast.Compare) -> _Value:
        if len(node.ops) > 1:
            pairs = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
            return self.value(
                ast.BoolOp(ast.And(), [ast.Compare(a, [op], [b]) for a, op, b in pairs])
            )
        other = node.comparators[0]
        if isinstance(other, ast.Tuple):
            found = ast.BoolOp(
                ast.Or(), [ast.Compare(node.left, [ast.Eq()], [each]) for each in other.elts]
            )
            return self.value(
                found if isinstance(node.ops[0], ast.In) else ast.UnaryOp(ast.Not(), found)
            )
        left, right = self.unified(node.left, other)
        integer, floating = _COMPARISONS[type(node.ops[0])]
        test = self.emit(
            f"{f'icmp {integer}' if left.kind is int else f'fcmp {floating}'} {left}, {right.text}"
        )
        return self.emit(f"zext i1 {test.text} to i64")

    def of_ifexp(self, node: ast.IfExp) -> _Value:
        result = ast.Name(self.fresh())
        self.do_if(
            ast.If(
                node.test, [ast.Assign([result], node.body)], [ast.Assign([result], node.orelse)]
            )
        )
        return self.of_name(result)

    def of_boolop(self, node: ast.BoolOp) -> _Value:
        first, rest = ast.Name(self.fresh()), node.values[1:]
        self.assign(first, _Value(self.value(node.values[0]).text, int))
        others = ast.BoolOp(node.op, rest) if rest[1:] else rest[0]
        return self.value(
            ast.IfExp(first, others, first)
            if isinstance(node.op, ast.And)
            else ast.IfExp(first, first, others)
        )

    def of_call(self, node: ast.Call) -> _Value:
        callee = self.static(node.func)
        if callee is None:
            assert isinstance(node.func, ast.Attribute) and node.func.attr == "nth"
            record = self.value(node.func.value)
            step = self.emit(f"mul {self.value(node.args[0])}, {record.kind.SIZE}")
            return self.emit(f"add {record}, {step.text}", record.kind)
        if callee in (min, max):
            a, b = self.unified(*node.args)
            name = f"s{callee.__name__}" if a.kind is int else f"{callee.__name__}num"
            return self.emit(f"call {_llvm(a.kind)} @llvm.{name}({a}, {b})", a.kind)
        if callee in (int, float, F32) or (
            isinstance(callee, type) and issubclass(callee, Pointer | Array)
        ):
            return self.convert(self.value(node.args[0]), callee)
        parameters, result = _signature(callee)
        values = [
            self.convert(self.value(a), kind)
            for a, kind in zip(node.args, parameters.values(), strict=True)
        ]
        name = f"%{self.fresh()}"
        if hasattr(callee, "llvm"):
            self.lines.append(callee.llvm.format(*(value.text for value in values), r=name))
        else:
            self.lines.append(
                f"{name} = " * bool(result)
                + f'call {_llvm(result)} @"{self.prefix}{callee.__name__}"({", ".join(map(str, values))})'
            )
        return _Value(name, result)


def functions(module: ModuleType) -> dict[str, Any]:
    return {
        n: f
        for n, f in vars(module).items()
        if inspect.isfunction(f) and f.__module__ == module.__name__
    }


def declaration(function: Any, prefix: str) -> tuple[str, list[str], str]:
    """A native function's result type, parameter types and symbol."""
    parameters, result = _signature(function)
    return (
        _llvm(result),
        [_llvm(kind) for kind in parameters.values()],
        f'@"{prefix}{function.__name__}"',
    )


def compile_modules(modules: Iterable[ModuleType], prefix: str, check: bool) -> str:
    parts = [language.DECLARATIONS]
    for module in modules:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.FunctionDef):
                text = _Function(getattr(module, node.name), prefix, check).text(node)
                parts.append(text.replace("define", "define internal", node.name.startswith("_")))
    return "\n".join(parts)
