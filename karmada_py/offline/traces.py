"""Reading a GPU trace in the columns of Alibaba's openb, as spreadsheets and scripts save it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from karmada_py.api.documents import read_text
from karmada_py.errors import InputError
from karmada_py.fit.cards import ANY_CARD, MAX_CARDS, WHOLE, Card, CardAsk, CardRules
from karmada_py.fit.demand import Container, Demand
from karmada_py.fit.machines import NAME_FIELD, Machine
from karmada_py.fit.records import NodeRecord

_MAX_FIGURE = 2**40
_UNLIMITED_PODS = 100_000
# Three digits after a mark could be thousands, so such a number needs an exponent to be read.
_NUMBER = re.compile(r"[0-9]{1,15}([.,]00?)?|[0-9][.,][0-9]{1,15}[eE]\+?[0-9]{1,2}")
_TOTALS = ("total", "totals", "sum", "grand total")
_MAX_TITLE_LINES = 20


class TracePod(NamedTuple):
    name: str
    demand: Demand


class _Row:
    def __init__(self, path: Path, line: int, cells: dict[str, str]) -> None:
        self._place = f"{path}, line {line}"
        self._cells = cells

    def text(self, column: str) -> str:
        return self._cells.get(column, "").strip()

    def number(self, column: str, most: int = _MAX_FIGURE) -> int:
        text = self.text(column)
        value = Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
        if value is None or value > most or value % 1:
            raise self.error(f"{column}: {text[:30]!r} is not a whole number from 0 to {most}")
        if int(value.as_tuple().exponent) > 0:
            raise self.error(f"{column}: {text} may have been rounded; save the column as plain numbers")
        return int(value)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self._place}: {problem}")


def _rows(path: Path, required: Sequence[str]) -> Iterator[_Row]:
    lines = io.StringIO(read_text(path), newline="").readlines()
    # Above the header there may be a title, or Excel's `sep=` line.
    start = next((index for index, line in enumerate(lines[:_MAX_TITLE_LINES]) if "cpu_milli" in line.lower()), 0)
    delimiter = max(",;\t", key="".join(lines[start : start + 1]).count)
    reader = csv.reader([""] * start + lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        filled = (cells for cells in reader if any(cell.strip() for cell in cells))
        header = [cell.strip().lower() for cell in next(filled, [])]
        if wrong := [column for column in required if header.count(column) != 1]:
            raise InputError(f"{path}: the header must have the column {wrong[0]}, once")
        for cells in filled:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"{path}, line {reader.line_num}: more cells than the header has columns")
            row = _Row(path, reader.line_num, dict(zip(header, cells, strict=False)))
            if row.text(required[0]).lower().rstrip(":") in _TOTALS:
                raise row.error("this looks like a row of totals; remove or rename it")
            yield row
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def read_nodes(path: Path) -> list[NodeRecord]:
    nodes: dict[str, NodeRecord] = {}
    for row in _rows(path, ("sn", "cpu_milli", "memory_mib", "gpu", "model")):
        if not (name := row.text("sn")) or name in nodes:
            raise row.error(f"sn: {name!r} is empty or repeated")
        allocatable = {
            "cpu": row.number("cpu_milli"),
            "memory": row.number("memory_mib") * 2**20,
            "pods": _UNLIMITED_PODS,
        }
        cards = (Card.unused(row.text("model"), 0, slots=WHOLE),) * row.number("gpu", MAX_CARDS)
        nodes[name] = NodeRecord(name, Machine({NAME_FIELD: name}, (), allocatable, shares_cards=True), cards)
    if not nodes:
        raise InputError(f"{path} lists no node")
    return list(nodes.values())


def read_pods(path: Path) -> list[TracePod]:
    rows = _rows(path, ("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"))
    return [
        TracePod(
            row.text("name"),
            _demand(
                row.number("cpu_milli"),
                row.number("memory_mib"),
                row.number("num_gpu", MAX_CARDS),
                row.number("gpu_milli", WHOLE),
                row.text("gpu_spec"),
            ),
        )
        for row in rows
    ]


@lru_cache(maxsize=65_536)
def _demand(cpu_milli: int, memory_mib: int, cards: int, milli: int, models: str) -> Demand:
    requests = {name: amount for name, amount in (("cpu", cpu_milli), ("memory", memory_mib * 2**20)) if amount}
    allowed = frozenset(model.strip().lower() for model in models.split("|") if model.strip())
    ask = CardAsk(cards, milli, 0, 0) if cards and milli else None
    rules = CardRules(allowed) if allowed and ask else ANY_CARD
    return Demand(requests={**requests, "pods": 1}, containers=(Container("app", requests, ask),), card_rules=rules)
