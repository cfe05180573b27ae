"""What a call in a kernel means, and what rewritten code calls."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import sys
import types
from collections.abc import Callable
from typing import Any

from gpu_lower.lang import control, functions
from gpu_lower.lang.carrying import Undefined
from gpu_lower.lang.rewriting import Rewriter
from gpu_lower.lang.templates import HELPERS, template
from gpu_lower.lang.trace import current, error, is_users
from gpu_lower.lang.values import Number, is_literal
from gpu_lower.lang.watching import stays_the_same

_LIBRARIES = {"gpu_lower", "numba", "numpy", *sys.stdlib_module_names}


def unset(name: str) -> Undefined:
    return Undefined(f"'{name}' before it is assigned")


def refuse_assignment() -> None:
    raise error(
        "`:=` cannot stand in a part of an expression that may be skipped", "use an if statement"
    )


def without(counters: list[str], names: list[str], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        unset(name) if name in counters else value
        for name, value in zip(names, values, strict=True)
    )


def defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        raise error(f"this returns {value.description}")
    return value


def result(value: Any) -> Any:
    return None if type(value) is Undefined else value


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
    node = Rewriter().visit(copy.deepcopy(found[0]))
    if isinstance(node, ast.FunctionDef):
        node.decorator_list, node.name = [], f"_traced_{node.name}"
    inner = [node if isinstance(node, ast.stmt) else ast.Expr(node)]
    outer = template(
        f"def outer({', '.join((*code.co_freevars, HELPERS))}): BODY", node, BODY=inner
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
    codes, scopes = [code], [function.__globals__]
    for each in codes:
        codes += [inner for inner in each.co_consts if isinstance(inner, types.CodeType)]
    names = {name for each in codes for name in each.co_names}
    for scope in scopes:
        for name in scope.keys() & names:
            if not isinstance(value := scope[name], types.ModuleType):
                reads[id(scope), name] = stays_the_same(functools.partial(scope.get, name))
            elif value.__name__.partition(".")[0] not in _LIBRARIES:
                scopes += [vars(value)] * all(each is not vars(value) for each in scopes)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        reads[id(cell), name] = stays_the_same(functools.partial(getattr, cell, "cell_contents"))


def traceable(function: types.FunctionType) -> Callable[..., Any]:
    """Without its source, a function is traced as it is, and run-time control flow in it is an error."""
    code = function.__code__
    if HELPERS in code.co_freevars or "_traced_" in code.co_qualname:
        return function
    _remember_globals(function)
    new = _rewritten(code, code.co_filename, "".join(_source_lines(code, function.__globals__)))
    if new is None:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True)) | {
        HELPERS: types.CellType(sys.modules[__name__])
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
    return range(*bounds) if all(map(is_literal, bounds)) else control.Range(*bounds)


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
