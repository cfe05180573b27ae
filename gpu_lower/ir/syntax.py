"""An op's own syntax, from which both its parser and its printer follow.

A syntax is words with spaces between:

    $name           an operand, attribute or region; `#$name` spells an attribute in full
    type($name)     the types of an operand or a result; `types` is those of all operands
    fntype          `(operands) -> results`; `fntype($name)` has only that operand
    ^name           a successor
    attrs           the other attributes, in braces; `attributes` puts that keyword first
    &name           a directive, for what these words cannot say
    (? ... ?)       an optional part, printed if the word in it that ends in `^` is present
    ~ and _         no space, and a space
    anything else   itself; a leading backslash takes away a meaning
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gpu_lower.ir import generic
from gpu_lower.ir.attributes import attribute_text
from gpu_lower.ir.core import Block, Op, Region, Value, types_of
from gpu_lower.ir.declaration import Field, OpInfo, op_info
from gpu_lower.ir.kinds import Unit
from gpu_lower.ir.location import Invalid, Location
from gpu_lower.ir.types import Type, result_list, type_list

if TYPE_CHECKING:
    from gpu_lower.ir.parser import Parser
    from gpu_lower.ir.printer import Printer


class State:
    """What has been read of an op. Types that its signature implies need not be given."""

    def __init__(self, info: OpInfo) -> None:
        self.info = info
        self.operands: dict[str, list[Value]] = {}
        self.types: dict[str, list[Type]] = {}
        self.attrs: dict[str, Any] = {}
        self.regions: list[Region] = []
        self.successors: list[Block] = []

    def set_typed(self, name: str, values: list[Value]) -> None:
        self.operands[name], self.types[name] = values, types_of(values)

    def read_attributes(self, parser: Parser, keyword: bool = False) -> None:
        if parser.accept("attributes") if keyword else parser.peek() == "{":
            self.attrs |= generic.unwrap(self.info, parser.dictionary())

    def _types(self, field: Field, count: int) -> list[Type]:
        if field.name in self.types:
            return self.types[field.name]
        if field.fixed:
            return [field.fixed] * count
        if field.derive and count:
            return [derived(field, self.types[field.source][0], self.attrs)] * count
        return []

    def build(self, parser: Parser, loc: Location) -> Op:
        info = self.info
        for field in (*info.operands, *info.results):
            for type in self.types.get(field.name, ()):
                if not field.accepts(type):
                    raise Invalid(f"'{field.name}' must be {field.what}, but it is {type}")
        operands, sizes = [], []
        for field in info.operands:
            values = self.operands.get(field.name, [])
            operands += parser.typed(values, self._types(field, len(values)))
            sizes.append(len(values))
        types = [type for field in info.results for type in self._types(field, not field.arity)]
        self.regions += [Region() for _ in info.regions[len(self.regions) :] if _[-1] != "*"]
        if "symbol_table" in info.traits and not self.regions[0].blocks:
            self.regions[0].append(Block())
        if ending := info.traits.get("ends"):
            for block in (region.blocks[-1] for region in self.regions if region.blocks):
                if block.last is None or not block.last.has("terminator"):
                    block.insert(Op(op_info(ending), [], [], {}, loc))
        segments = tuple(sizes) if info.has_segments else ()
        return Op(info, operands, types, self.attrs, loc, segments, self.regions, self.successors)


def derived(field: Field, source: Type, attrs: dict[str, Any]) -> Type:
    assert field.derive is not None
    try:
        return field.derive(source, attrs)
    except (AttributeError, LookupError):
        raise Invalid(f"the type of '{field.name}' does not follow from {source}") from None


def _values(op: Op, name: str) -> list[Value]:
    found = op.info.fields[name](op)
    return found if isinstance(found, list) else [] if found is None else [found]


class _Word:
    """A literal, and the base of the other elements of a syntax."""

    def __init__(self, text: str, info: OpInfo) -> None:
        self.text, self.info = text, info

    def is_next(self, parser: Parser) -> bool:
        return parser.is_next(self.text)

    def is_present(self, op: Op) -> bool:
        return bool(_values(op, self.text))

    def parse(self, parser: Parser, state: State) -> None:
        parser.expect(self.text)

    def print(self, printer: Printer, op: Op) -> None:
        printer.token(self.text)

    @functools.cached_property
    def field(self) -> Field:
        return next(f for f in (*self.info.operands, *self.info.results) if f.name == self.text)


class _Space(_Word):
    def parse(self, parser: Parser, state: State) -> None:
        pass

    def print(self, printer: Printer, op: Op) -> None:
        printer.glue(" " * (self.text == "_"))


class _Operands(_Word):
    def is_next(self, parser: Parser) -> bool:
        return parser.has_operand()

    def parse(self, parser: Parser, state: State) -> None:
        many = self.field.arity == "*"
        state.operands[self.text] = parser.operands() if many else [parser.operand()]

    def print(self, printer: Printer, op: Op) -> None:
        printer.item(printer.names(_values(op, self.text)))


class _Types(_Word):
    def parse(self, parser: Parser, state: State) -> None:
        field = self.field
        if field.arity == "*":
            absent = state.operands.get(self.text) == []
            state.types[self.text] = [] if absent else parser.types()
        elif field.family and parser.peek() == "<":
            state.types[self.text] = [parser.type_of_family(field.family)]
        elif field.what.startswith(("a pointer", "!llvm.ptr")) and parser.peek() == "<":
            state.types[self.text] = [parser.type_of_family("llvm.ptr")]
        else:
            state.types[self.text] = [parser.type()]

    def print(self, printer: Printer, op: Op) -> None:
        printer.item(type_list(types_of(_values(op, self.text))))


class _AllTypes(_Word):
    """`types`, `fntype` and `fntype($name)`."""

    def parse(self, parser: Parser, state: State) -> None:
        if self.text == "types":
            inputs = parser.types()
        else:
            type = parser.function_type()
            inputs, results = list(type.inputs), list(type.results)
            sizes = self.info.result_sizes(len(results))
            if sum(sizes) != len(results) or min(sizes, default=0) < 0:
                raise Invalid(f"it cannot have {len(results)} results")
            for field, size in zip(self.info.results, sizes, strict=True):
                state.types[field.name], results = results[:size], results[size:]
        names = [self.text[8:-1]] if "$" in self.text else [f.name for f in self.info.operands]
        count = sum(len(state.operands.get(name, ())) for name in names)
        if count != len(inputs):
            raise Invalid(f"there are {count} operands but {len(inputs)} types")
        for name in names:
            size = len(state.operands.get(name, ()))
            state.types[name], inputs = inputs[:size], inputs[size:]

    def print(self, printer: Printer, op: Op) -> None:
        inputs = type_list(
            types_of(_values(op, self.text[8:-1]) if "$" in self.text else op.operands)
        )
        if self.text != "types":
            inputs = f"({inputs}) -> {result_list(types_of(op.results))}"
        printer.item(inputs)


class _Attribute(_Word):
    def is_next(self, parser: Parser) -> bool:
        return self.info.kinds[self.text].is_next(parser)

    def is_present(self, op: Op) -> bool:
        return self.text in op.attrs

    def parse(self, parser: Parser, state: State) -> None:
        kind, start = self.info.kinds[self.text], parser.position
        try:
            value = True if isinstance(kind, Unit) else kind.parse(parser)
        except Invalid as error:
            raise parser.error(error.message, start) from None
        if kind.required or value != kind.default:
            state.attrs[self.text] = value

    def print(self, printer: Printer, op: Op) -> None:
        kind = self.info.kinds[self.text]
        if not isinstance(kind, Unit):
            printer.item(kind.text(op.attrs.get(self.text, kind.default)))


class _FullAttribute(_Attribute):
    def print(self, printer: Printer, op: Op) -> None:
        printer.item(attribute_text(self.info.kinds[self.text].wrap(op.attrs[self.text])))


class _Region(_Word):
    def parse(self, parser: Parser, state: State) -> None:
        state.regions.append(parser.region())

    def print(self, printer: Printer, op: Op) -> None:
        printer.region(op.regions[self.info.regions.index(self.text)])


class _Successor(_Word):
    def parse(self, parser: Parser, state: State) -> None:
        state.successors.append(parser.successor())

    def print(self, printer: Printer, op: Op) -> None:
        printer.item(printer.label(op.successors[self.info.successors.index(self.text)]))


class _Dictionary(_Word):
    def parse(self, parser: Parser, state: State) -> None:
        state.read_attributes(parser, self.text == "attributes")

    @functools.cached_property
    def shown_elsewhere(self) -> set[str]:
        names = {word.strip("#$^") for word in (self.info.syntax or "").split() if "$" in word}
        for directive in self.info.directives.values():
            names.update(getattr(directive, "shows", ()))
        return names

    def print(self, printer: Printer, op: Op) -> None:
        printer.attributes(op, self.shown_elsewhere, self.text == "attributes")


class _Directive(_Word):
    def parse(self, parser: Parser, state: State) -> None:
        self.info.directives[self.text].parse(parser, state)

    def print(self, printer: Printer, op: Op) -> None:
        self.info.directives[self.text].print(printer, op)


class _Optional(_Word):
    def __init__(self, words: Iterator[str], info: OpInfo) -> None:
        self.elements: list[_Word] = []
        for word in words:
            if word == "?)":
                break
            self.elements.append(_element(word.removesuffix("^"), words, info))
            if word.endswith("^"):
                self.anchor = self.elements[-1]

    def parse(self, parser: Parser, state: State) -> None:
        if next(e for e in self.elements if not isinstance(e, _Space)).is_next(parser):
            for element in self.elements:
                element.parse(parser, state)

    def print(self, printer: Printer, op: Op) -> None:
        if self.anchor.is_present(op):
            for element in self.elements:
                element.print(printer, op)


def _element(word: str, rest: Iterator[str], info: OpInfo) -> _Word:
    if word == "(?":
        return _Optional(rest, info)
    if word[0] == "$":
        name = word[1:]
        kind = _Attribute if name in info.kinds else _Region if name in info.regions else _Operands
        return kind(name, info)
    for prefix, element, text in (
        ("#$", _FullAttribute, word[2:]),
        ("type($", _Types, word[6:-1]),
        ("fntype", _AllTypes, word),
        ("^", _Successor, word),
        ("&", _Directive, word[1:]),
    ):
        if word.startswith(prefix):
            return element(text, info)
    special = {"types": _AllTypes, "attrs": _Dictionary, "attributes": _Dictionary}
    return (special | {"~": _Space, "_": _Space}).get(word, _Word)(word.removeprefix("\\"), info)


@functools.lru_cache(maxsize=4096)
def _elements(info: OpInfo) -> list[_Word]:
    words = iter((info.syntax or "").split())
    return [_element(word, words, info) for word in words]


def parse(parser: Parser, info: OpInfo, loc: Location) -> Op:
    if info.syntax is None:
        raise Invalid("it has only the generic form, with its name in quotes")
    state = State(info)
    for element in _elements(info):
        element.parse(parser, state)
    return state.build(parser, loc)


def print(printer: Printer, op: Op) -> None:
    for element in _elements(op.info):
        element.print(printer, op)
