"""Rewriting a function's control flow so that tracing sees it, and finding what its calls mean."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

from gpu_lower.lang import control, functions
from gpu_lower.lang.carrying import Undefined
from gpu_lower.lang.control import RESULT
from gpu_lower.lang.trace import current, error, is_users
from gpu_lower.lang.values import Number, is_literal

_HELPERS, _RETURNED = "_helpers_", "_returned_"
_SCOPES = (
    ast.FunctionDef,
    ast.Lambda,
    ast.ClassDef,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)


def _own_nodes(nodes: Iterable[ast.AST]) -> Iterable[ast.AST]:
    for node in nodes:
        yield node
        if not isinstance(node, _SCOPES):
            yield from _own_nodes(ast.iter_child_nodes(node))


def _assigned(nodes: Iterable[ast.AST]) -> list[str]:
    names = {
        n.id for n in _own_nodes(nodes) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    return sorted(name for name in names if not name.startswith("_control_"))


def _template(text: str, origin: ast.AST, **parts: Any) -> list[Any]:
    """Statements at the line of `origin`, with a node or a list of statements for each capitalised name."""

    class Fill(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> Any:
            found = parts.get(getattr(node.value, "id", ""))
            return (
                (found or [ast.copy_location(ast.Pass(), origin)])
                if isinstance(found, list)
                else self.generic_visit(node)
            )

        def visit_Name(self, node: ast.Name) -> Any:
            return parts.get(node.id, node)

    tree = ast.parse(text)
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = origin.lineno  # type: ignore[attr-defined]
            node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
    body: list[Any] = Fill().visit(tree).body
    return body


def _expression(text: str, origin: ast.AST, **parts: Any) -> Any:
    return _template(f"{_HELPERS}.{text}", origin, **parts)[0].value


class _Exits:
    """Turns return, break and continue into flags that guard what follows."""

    def __init__(self) -> None:
        self.count = 0

    def block(self, statements: list[ast.stmt], loop: int) -> tuple[list[ast.stmt], set[str]]:
        """Also gives the flags that the statements may set."""
        done: list[ast.stmt] = []
        for index, node in enumerate(statements):
            new, flags = self.statement(node, loop)
            done += new
            if flags and (rest := statements[index + 1 :]):
                guarded, later = self.block(rest, loop)
                return done + _template(
                    f"if not ({' or '.join(sorted(flags))}): REST", rest[0], REST=guarded
                ), flags | later
            if flags:
                return done, flags
        return done, set()

    def statement(self, node: ast.stmt, loop: int) -> tuple[list[ast.stmt], set[str]]:
        if isinstance(node, ast.Return):
            return _template(
                f"{RESULT} = VALUE; {_RETURNED} = True",
                node,
                VALUE=node.value or ast.Constant(None),
            ), {_RETURNED}
        if isinstance(node, ast.Break | ast.Continue):
            flag = f"_{type(node).__name__.lower()}_{loop}"
            return _template(f"{flag} = True", node), {flag}
        if isinstance(node, ast.For | ast.While):
            return self.loop(node, loop)
        flags: set[str] = set()
        for holder in [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())] * (
            not isinstance(node, _SCOPES)
        ):
            for field in ("body", "orelse", "finalbody"):
                if isinstance(getattr(holder, field, None), list):
                    new, found = self.block(getattr(holder, field), loop)
                    setattr(holder, field, new)
                    flags |= found
        return [node], flags

    def loop(self, node: ast.For | ast.While, outer: int) -> tuple[list[ast.stmt], set[str]]:
        self.count += 1
        broke, skips = f"_break_{self.count}", f"_continue_{self.count}"
        body, flags = self.block(node.body, self.count)
        node.exits = exits = sorted(flags - {skips})  # type: ignore[union-attr]
        running = f"not ({' or '.join(exits) or 'False'})"
        node.body = _template(f"{skips} = False", node) * (skips in flags) + body
        if exits and isinstance(node, ast.For):
            target, node.target = node.target, ast.Name(f"_item_{self.count}", ast.Store())
            node.body = _template(
                f"if {running}:\n TARGET = _item_{self.count}\n BODY",
                node,
                TARGET=target,
                BODY=node.body,
            )
        elif exits and isinstance(node, ast.While):
            node.test = _template(f"{running} and TEST", node, TEST=node.test)[0].value
        otherwise, later = self.block(node.orelse, outer)
        node.orelse = []
        after = _template(f"if {running}: BODY", node, BODY=otherwise) if otherwise else []
        return [*_template(f"{broke} = False", node), node, *after], (flags & {_RETURNED}) | later


class _Rewriter(ast.NodeTransformer):
    count = 0

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        own = list(_own_nodes(node.body))
        if any(isinstance(each, ast.Yield | ast.YieldFrom) for each in own):
            return node
        outer = [each for each in own if isinstance(each, ast.Global | ast.Nonlocal)]
        given = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)} | {
            n for each in outer for n in each.names
        }
        body = _Exits().block([each for each in node.body if each not in outer], 0)[0]
        unset = "".join(
            f"{name} = {_HELPERS}.unset({name!r})\n" for name in {*_assigned(body), RESULT} - given
        )
        node.body = body
        self.generic_visit(node)
        ending = f"BODY\nreturn {_HELPERS}.result({RESULT})"
        node.body = [
            *outer,
            *_template(f"{unset}{_RETURNED} = False\n{ending}", node, BODY=node.body),
        ]
        return node

    def _names(self, nodes: Iterable[ast.AST]) -> tuple[str, list[str], str]:
        self.count += 1
        names = _assigned(nodes)
        return f"_control_{self.count}", names, f"({''.join(f'{name}, ' for name in names)})"

    def visit_If(self, node: ast.If) -> Any:
        c, names, state = self._names([*node.body, *node.orelse])
        self.generic_visit(node)
        text = f"""\
{c} = {_HELPERS}.control.If(TEST, {names}, {state})
for {c}_taken, {state} in {c}:
    if {c}_taken: BODY
    else: OTHERWISE
    {c}.end({state})
{state} = {c}.values"""
        return _template(text, node, TEST=node.test, BODY=node.body, OTHERWISE=node.orelse)

    def visit_For(self, node: ast.For) -> Any:
        c, names, state = self._names([node.target, *node.body])
        own = _assigned([node.target])
        self.generic_visit(node)
        exits = [each for each in getattr(node, "exits", ()) if each in names]
        text = f"""\
{c} = {_HELPERS}.control.For(ITERABLE, {names}, {_HELPERS}.without({own}, {names}, {state}), {exits})
for {state}, TARGET in {c}:
    BODY
    {c}.end({state})
{state} = {c}.values"""
        return _template(text, node, ITERABLE=node.iter, TARGET=node.target, BODY=node.body)

    def visit_While(self, node: ast.While) -> Any:
        c, names, state = self._names([node.test, *node.body])
        self.generic_visit(node)
        text = f"""\
{c} = {_HELPERS}.control.While({names}, ())
while {c}.test(TEST, {state}):
    {state} = {c}.values
    BODY
{state} = {c}.values"""
        return _template(text, node, TEST=node.test, BODY=node.body)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return (
            _template("TARGET = VALUE", node, TARGET=node.target, VALUE=self.visit(node.value))
            if node.value
            else _template("pass", node)
        )

    def visit_Assert(self, node: ast.Assert) -> Any:
        message = node.msg or ast.Constant(ast.unparse(node.test))
        return _template(
            f"{_HELPERS}.control.assertion(TEST, lambda: MESSAGE)",
            node,
            TEST=self.visit(node.test),
            MESSAGE=message,
        )

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        self.generic_visit(node)
        return _expression(
            "control.choose(TEST, lambda: YES, lambda: NO)",
            node,
            TEST=node.test,
            YES=node.body,
            NO=node.orelse,
        )

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        *firsts, result = map(self.visit, node.values)
        for first in reversed(firsts):
            result = _expression(
                f"control.logical({isinstance(node.op, ast.And)}, FIRST, lambda: REST)",
                node,
                FIRST=first,
                REST=result,
            )
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        self.generic_visit(node)
        return (
            _expression("control.negation(VALUE)", node, VALUE=node.operand)
            if isinstance(node.op, ast.Not)
            else node
        )

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        if not node.ops[1:]:
            return node
        self.count += 1
        middle = f"_middle_{self.count}"
        first = ast.copy_location(
            ast.Compare(node.left, node.ops[:1], [ast.Name(middle, ast.Load())]), node
        )
        rest = self.visit_Compare(
            ast.copy_location(
                ast.Compare(ast.Name(middle, ast.Load()), node.ops[1:], node.comparators[1:]), node
            )
        )
        text = f"(lambda {middle}: {_HELPERS}.control.logical(True, FIRST, lambda: REST))(MIDDLE)"
        return _template(text, node, FIRST=first, REST=rest, MIDDLE=node.comparators[0])[0].value

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if getattr(node.func, "id", "") == "print":
            node.args = [
                self._pieces(each) if isinstance(each, ast.JoinedStr) else each
                for each in node.args
            ]
        node.func = _expression("callable_in_kernel(FUNCTION)", node, FUNCTION=node.func)
        return node

    def _pieces(self, node: ast.JoinedStr) -> Any:
        parts = [
            _expression(
                "functions.Field(VALUE, SPEC)",
                node,
                VALUE=each.value,
                SPEC=each.format_spec or ast.Constant(""),
            )
            if isinstance(each, ast.FormattedValue)
            else each
            for each in node.values
        ]
        return _expression("functions.Pieces(PARTS)", node, PARTS=ast.List(parts, ast.Load()))


def unset(name: str) -> Undefined:
    return Undefined(f"'{name}' before it is assigned")


def without(counters: list[str], names: list[str], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        unset(name) if name in counters else value
        for name, value in zip(names, values, strict=True)
    )


def result(value: Any) -> Any:
    return None if isinstance(value, Undefined) and "path" not in value.description else value


def _source_lines(code: types.CodeType, scope: dict[str, Any]) -> list[str]:
    if (
        code.co_filename == "<string>"
        and "-c" in sys.orig_argv
        and code.co_filename not in linecache.cache
    ):
        text = sys.orig_argv[sys.orig_argv.index("-c") + 1]
        linecache.cache[code.co_filename] = (
            len(text),
            None,
            text.splitlines(keepends=True),
            code.co_filename,
        )
    return linecache.getlines(code.co_filename, scope)


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> list[ast.FunctionDef | ast.Lambda]:
    try:
        return [
            node
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.FunctionDef | ast.Lambda)
        ]
    except SyntaxError:
        return []


@functools.lru_cache(maxsize=512)
def _rewritten(code: types.CodeType, file: str, text: str) -> types.CodeType | None:
    import copy

    found = [
        node
        for node in _definitions(text)
        if getattr(node, "name", "<lambda>") == code.co_name
        and min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        == code.co_firstlineno
    ]
    if len(found) != 1:
        return None
    node = _Rewriter().visit(copy.deepcopy(found[0]))
    if isinstance(node, ast.FunctionDef):
        node.decorator_list, node.name = [], f"_traced_{node.name}"
    inner = [node if isinstance(node, ast.stmt) else ast.Expr(node)]
    outer = _template(
        f"def outer({', '.join((*code.co_freevars, _HELPERS))}): BODY", node, BODY=inner
    )
    compiled = compile(
        ast.fix_missing_locations(ast.Module(outer, [])), file, "exec", dont_inherit=True
    )
    for _ in range(2):
        compiled = [each for each in compiled.co_consts if isinstance(each, types.CodeType)][-1]
    return compiled


def _remember_globals(function: types.FunctionType) -> None:
    """A kernel is traced again when a global or an enclosing variable that it read has changed."""
    reads, code = current().globals_read, function.__code__
    codes = [code, *(each for each in code.co_consts if isinstance(each, types.CodeType))]
    for name in function.__globals__.keys() & {name for each in codes for name in each.co_names}:
        scope, value = function.__globals__, function.__globals__[name]
        if not isinstance(value, types.ModuleType):
            reads[id(scope), name] = _unchanged(functools.partial(scope.get, name), value)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        reads[id(cell), name] = _unchanged(
            functools.partial(getattr, cell, "cell_contents"), cell.cell_contents
        )


def _unchanged(read: Callable[[], Any], value: Any) -> Callable[[], bool]:
    if isinstance(value, list | dict | set):
        text = repr(value)
        return lambda: repr(read()) == text
    return lambda: read() is value


def traceable(function: types.FunctionType) -> Callable[..., Any]:
    """Without its source, a function is traced as it is, and run-time control flow in it is an error."""
    code = function.__code__
    if _HELPERS in code.co_freevars or "_traced_" in code.co_qualname:
        return function
    _remember_globals(function)
    new = _rewritten(code, code.co_filename, "".join(_source_lines(code, function.__globals__)))
    if new is None:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True)) | {
        _HELPERS: types.CellType(sys.modules[__name__])
    }
    made = types.FunctionType(
        new,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        tuple(cells[name] for name in new.co_freevars),
    )
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _range(*bounds: Any) -> Any:
    if all(map(is_literal, bounds)):
        return range(*bounds)
    return control.Range(*((0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1))[:3])


def callable_in_kernel(function: Any) -> Any:
    if function is range or function is print:
        return _range if function is range else functions.device_print
    if type(function).__module__.startswith("numba."):
        from gpu_lower.lang.njit import bind

        return bind(function)
    if inspect.ismethod(function) and inspect.isfunction(function.__func__):
        return functools.partial(callable_in_kernel(function.__func__), function.__self__)
    if inspect.isfunction(function):
        is_library = (
            "site-packages" in function.__code__.co_filename
            and function.__module__.partition(".")[0] in ("numpy", "typing")
        )
        return (
            traceable(function)
            if is_users(function.__code__.co_filename) and not is_library
            else function
        )
    if hasattr(function, "configure"):
        raise error("a kernel cannot call a kernel", "make the callee a plain function")
    if isinstance(function, types.BuiltinFunctionType | type) and function in functions.BUILT_IN:

        def either(*given: Any, **keywords: Any) -> Any:
            flat = [
                item
                for each in given
                for item in (each if isinstance(each, tuple | list) else [each])
            ]
            return (
                functions.BUILT_IN[function]
                if any(isinstance(each, Number) for each in flat)
                else function
            )(*given, **keywords)

        return either
    return function
