"""Reading a GPU trace in the columns of Alibaba's openb, as spreadsheets and scripts save it."""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from karmada_py.api.documents import read_text
from karmada_py.errors import InputError
from karmada_py.fit.cards import ANY_CARD, WHOLE, Card, CardAsk, CardRules
from karmada_py.fit.demand import Container, Demand
from karmada_py.fit.machines import NAME_FIELD, Machine
from karmada_py.fit.records import NodeRecord

_MAX_CARDS = 256
_MAX_FIGURE = 2**40
_UNLIMITED_PODS = 100_000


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
        whole, _, fraction = self.text(column).replace(",", ".").partition(".")
        if not (whole.isascii() and whole.isdigit() and len(whole) < 16 and int(whole) <= most) or fraction not in (
            "",
            "0",
            "00",
        ):
            raise self.error(f"{column}: {self.text(column)[:30]!r} is not a whole number from 0 to {most}")
        return int(whole)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self._place}: {problem}")


def _rows(path: Path, required: Sequence[str]) -> Iterator[_Row]:
    text = read_text(path)
    first, _, rest = text.lstrip().partition("\n")
    if first.lower().startswith("sep="):  # Excel's way of naming the separator.
        text, first = rest, first[4:5]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=first.count), skipinitialspace=True)
    try:
        filled = (cells for cells in reader if any(cell.strip() for cell in cells))
        header = [cell.strip().lower() for cell in next(filled, [])]
        if wrong := [column for column in required if header.count(column) != 1]:
            raise InputError(f"{path}: the header must have the column {wrong[0]}, once")
        for cells in filled:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"{path}, line {reader.line_num}: more cells than the header has columns")
            yield _Row(path, reader.line_num, dict(zip(header, cells, strict=False)))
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
        cards = (Card.unused(row.text("model"), 0, slots=WHOLE),) * row.number("gpu", _MAX_CARDS)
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
                row.number("num_gpu", _MAX_CARDS),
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
