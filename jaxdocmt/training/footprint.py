"""What a compiled program asks of each device, from the compiler's own text."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax

_COMPUTATION = re.compile(r"^(ENTRY )?%?([\w.-]+) [^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"^ *(?:ROOT )?%([\w.-]+) = (.*?) ([a-z-]+)\(([^)]*)\)(.*)", re.MULTILINE)
_COLLECTIVE = re.compile(r"(all-reduce|all-gather|reduce-scatter|all-to-all|collective-permute)(-done)?")
_ARRAY, _NAME = re.compile(r"\b(pred|[a-z]+\d+)\[([\d,]*)\]"), re.compile(r"%([\w.-]+)")
_CALLED, _TRIPS = re.compile(r"(?:body|calls|to_apply)=%?([\w.-]+)"), re.compile(r'"known_trip_count":\{"n":"(\d+)"')


class Footprint(NamedTuple):
    memory: int  # In bytes: weights, the optimiser's state, the batch and scratch space.
    traffic: int  # Bytes in the results of its collectives.


class Instruction(NamedTuple):
    operation: str
    read: int  # Bytes in its operands.
    written: int  # Bytes in its results.
    times: int  # That one call runs it. A loop of unknown length counts once.
    attributes: str

    @property
    def collective(self) -> str | None:
        found = _COLLECTIVE.fullmatch(self.operation)
        return found[1] if found else None


def footprint_of(program: jax.stages.Compiled) -> Footprint:
    return Footprint(memory_of(program), traffic_of(program.as_text() or ""))


def memory_of(program: jax.stages.Compiled) -> int:
    sizes: Any = program.memory_analysis()
    kept = sizes.argument_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    return int(kept + sizes.temp_size_in_bytes)


def traffic_of(hlo: str) -> int:
    return sum(each.written * each.times for each in instructions(hlo) if each.collective)


def instructions(hlo: str) -> Iterator[Instruction]:
    """Yields all that a program runs, with loops and calls opened. A fusion is one instruction."""
    computations = _COMPUTATION.findall(hlo)
    bodies = {name: body for _, name, body in computations}

    def walk(computation: str, times: int) -> Iterator[Instruction]:
        sizes: dict[str, int] = {}
        for name, result, operation, operands, attributes in _INSTRUCTION.findall(bodies[computation]):
            sizes[name] = sum(_size(*array) for array in _ARRAY.findall(result))
            if operation in ("while", "call", "async-start"):
                for called in _CALLED.findall(attributes):
                    yield from walk(called, times * int(next(iter(_TRIPS.findall(attributes)), 1)))
            else:
                read = sum(sizes.get(operand, 0) for operand in set(_NAME.findall(operands)))
                yield Instruction(operation, read, sizes[name], times, attributes)

    return walk(next(name for entry, name, _ in computations if entry), 1)


def _size(kind: str, shape: str) -> int:
    bits = 8 if kind == "pred" else int(kind.lstrip("bfsu"))
    return bits // 8 * math.prod(int(side) for side in shape.split(",") if side)
