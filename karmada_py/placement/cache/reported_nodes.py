"""The table of one cluster's reported nodes, from one report to the next.

A large one is kept, with all that the estimator has learned of it: a report, or a change of charges, only gives its
rows other counts. A small one is copied, so that ties between its nodes never depend on what came before.
"""

import numpy as np

from karmada_py.fit.arrays import Ints, widened
from karmada_py.fit.estimator import ReplicaEstimator
from karmada_py.fit.node_rows import Hashes, NodeRows
from karmada_py.fit.report import Report
from karmada_py.fit.table import NodeTable

_MOST_CHANGES = 500  # With more new shapes in one report, a fresh table is quicker.
_MOST_GROWTH = 1.5  # And likewise once this many rows are scanned for each that has nodes.


class ReportedNodes:
    def __init__(self, estimator: ReplicaEstimator) -> None:
        self._estimator = estimator
        self._report = Report()
        self._table: NodeTable | None = None  # Made when it is first needed.
        # These two are for a large table, by row. A row that a charge has made has 0 in both.
        self._counts: Ints = np.zeros(0, np.int64)
        self._fingerprints: Hashes = np.zeros(0, np.uint64)

    def set(self, report: Report) -> None:
        last, kept, self._report, self._table = self._report, self._table, report, None
        if kept is None or not report.has_catalog_of(last):
            return
        if isinstance(report.nodes, NodeRows):
            self._table = self._updated(kept, report.nodes) if isinstance(last.nodes, NodeRows) else None
        elif report.nodes is last.nodes:  # Only how many nodes are in each state has changed.
            self._table = kept.copy()
            self._table.counts[: len(kept)] = report.counts

    @property
    def table(self) -> NodeTable:
        """It must not be changed, or kept."""
        table = self._made()
        return table.counted(self._counts) if isinstance(self._report.nodes, NodeRows) else table

    def to_charge(self, *, sparing: NodeTable | None) -> NodeTable:
        """A table with no charges. It may be the one that the last call gave, unless that is to be spared."""
        if not isinstance(self._report.nodes, NodeRows) or self._table is sparing is not None:
            return self.table.copy()
        if len(self._made()) > _MOST_GROWTH * len(self._report.nodes):
            self._table = None
        table = self._made()
        self._estimator.recount(table, widened(self._counts, 0, len(table)))
        return table

    def _made(self) -> NodeTable:
        if self._table is None:
            nodes, counts = self._report.nodes, self._report.counts
            self._table = NodeTable(nodes, counts)
            if isinstance(nodes, NodeRows):
                self._counts, self._fingerprints = np.array(counts), nodes.fingerprints
        return self._table

    def _updated(self, table: NodeTable, nodes: NodeRows) -> NodeTable | None:
        order = np.argsort(self._fingerprints, kind="stable")
        rows = order.take(self._fingerprints.searchsorted(nodes.fingerprints, sorter=order), mode="clip")
        if len(new := np.flatnonzero(self._fingerprints[rows] != nodes.fingerprints)) > _MOST_CHANGES:
            return None
        rows[new] = [table.append(nodes[each], 0) for each in new.tolist()]
        self._fingerprints = widened(self._fingerprints, 0, len(table))
        self._fingerprints[rows] = nodes.fingerprints
        self._counts = np.bincount(rows, self._report.counts, len(table)).astype(np.int64)
        return table
