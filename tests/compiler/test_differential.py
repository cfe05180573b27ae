"""Drawn scalar, vector and control-flow programs give in our kernels what mlir-runner gives on a CPU."""

import itertools
import random

import op_programs as programs
import pytest
from test_ops import assert_same, kernel_words, upstream_words

INTEGERS, FLOATS = ("i8", "i16", "i32", "i64"), ("f32", "f64")
INTEGER_OPS = "addi subi muli andi ori xori maxsi minsi maxui minui"
DIVISIONS = "divsi divui remsi remui ceildivsi ceildivui floordivsi shli shrsi shrui"


class Writer:
    """Draws ops whose results are all defined: no poison, no NaN and no overflow of floats."""

    def __init__(self, seed):
        self.random, self.lines, self.numbers, self.indent = (
            random.Random(seed),
            [],
            itertools.count(),
            "",
        )
        self.values = {
            "i32": ["%i", "%j"],
            "f32": ["%x", "%y"],
            "vector<4xi32>": ["%p", "%q"],
            "vector<4xf32>": ["%v", "%w"],
        }

    def emit(self, type, text):
        name = f"%r{next(self.numbers)}"
        self.lines.append(f"{self.indent}{name} = {text}")
        self.values[type] = [*self.values.get(type, ()), name]
        return name

    def constant(self, type, number):
        text = f"{number}.0" if "f" in type else number
        return self.emit(
            type, f"arith.constant {f'dense<{text}>' if '<' in type else text} : {type}"
        )

    def pick(self, type):
        if type not in self.values or self.random.random() < 0.25:
            return self.constant(type, self.random.choice([0, 1, -1, 2, 127, -128, 45, -7]))
        return self.random.choice(self.values[type][-6:])

    def binary(self, name, type, a, b):
        return self.emit(type, f"arith.{name} {a}, {b} : {type}")

    def condition(self, type):
        flag = type.replace(type.rstrip(">").rpartition("x")[2], "i1")
        test = (
            "cmpf " + self.random.choice(["olt", "oge", "une"])
            if "f" in type
            else "cmpi " + self.random.choice(["slt", "uge", "eq", "sgt"])
        )
        return flag, self.emit(flag, f"arith.{test}, {self.pick(type)}, {self.pick(type)} : {type}")

    def region(self, head, type, tail, given=None):
        outer, indent = dict(self.values), self.indent
        self.lines[-1] += head
        self.indent += " "
        if given:
            self.values[type] = [given]
        for _ in range(2):
            self.step()
        result = self.arithmetic(type)
        self.values, self.indent = outer, indent
        self.lines.append(f" {indent}scf.yield {result} : {type} }}{tail}")

    def arithmetic(self, type):
        a, b, choose = self.pick(type), self.pick(type), self.random.choice
        if "f" in type:
            result = self.binary(
                choose(["addf", "subf", "mulf", "maximumf", "minimumf"]), type, a, b
            )
            return self.binary("remf", type, result, self.constant(type, 1021))
        if self.random.random() < 0.6:
            return self.binary(choose(INTEGER_OPS.split()), type, a, b)
        small = self.binary(
            "ori",
            type,
            self.binary("andi", type, b, self.constant(type, 7)),
            self.constant(type, 2),
        )
        return self.binary(choose(DIVISIONS.split()), type, a, small)

    def cast(self, type):
        element = type.rstrip(">").rpartition("x")[2]
        source = self.random.choice([each for each in INTEGERS if each != element])
        name = (
            "sitofp"
            if "f" in type
            else "trunci"
            if int(source[1:]) > int(element[1:])
            else self.random.choice(["extsi", "extui"])
        )
        source = type.replace(element, source)
        self.emit(type, f"arith.{name} {self.pick(source)} : {source} to {type}")

    def step(self):
        element, choose = self.random.choice(INTEGERS + FLOATS), self.random.choice
        vector = f"vector<4x{element}>"
        type, kind = (
            choose([element, vector]),
            self.random.randrange(12 if len(self.indent) < 2 else 10),
        )
        if kind < 4:
            self.arithmetic(type)
        elif kind < 6:
            self.cast(type)
        elif kind == 6:
            flag, test = self.condition(type)
            self.emit(
                type, f"arith.select {test}, {self.pick(type)}, {self.pick(type)} : {flag}, {type}"
            )
        elif kind == 7:
            lanes = self.random.choices(range(8), k=4)
            self.emit(
                vector,
                f"vector.shuffle {self.pick(vector)}, {self.pick(vector)} {lanes} : {vector}, {vector}",
            )
        elif kind == 8:
            self.emit(
                vector,
                f"vector.insert {self.pick(element)}, {self.pick(vector)}[{choose(range(4))}] : {element} into {vector}",
            )
        elif kind == 9:
            how = choose(["maximumf"] if element in FLOATS else ["add", "xor", "minsi", "maxui"])
            self.emit(
                element, f"vector.reduction <{how}>, {self.pick(vector)} : {vector} into {element}"
            )
        else:
            self.control(type, kind == 10)

    def control(self, type, is_loop):
        start, test, own = self.pick(type), self.condition("i32")[1], f"%a{next(self.numbers)}"
        before, end = dict(self.values), self.random.choice(["%n", "%c0", "%c1", "%c4"])
        head = (
            f"scf.for {own}i = %c0 to {end} step %c1 iter_args({own} = {start})"
            if is_loop
            else f"scf.if {test}"
        )
        self.emit(type, f"{head} -> ({type})")
        after, self.values = self.values, before
        self.region(" {", type, "", own if is_loop else None)
        if not is_loop:
            self.region(" else {", type, "")
        self.values = after


@pytest.mark.parametrize("seed", range(8))
def test_drawn_program(seed, device):
    writer = Writer(seed)
    for _ in range(50):
        writer.step()
    module, shown, rows = programs.work("\n".join(writer.lines))
    expected = upstream_words(module, rows)
    for level in (0, 3):
        assert_same(shown, kernel_words(device, module, rows, level), expected, tolerance=0)
