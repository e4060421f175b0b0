"""The base class of node plugins. Subclass it, and define the methods of the `points` that the plugin joins."""

from collections.abc import Mapping

from karmada_py.fit.arrays import Ints
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.points import SessionView


class NodePlugin:
    session: SessionView

    def __init__(self, arguments: Arguments) -> None:
        """Called once. Raise `arguments.error(...)` for a wrong value."""

    def open(self, session: SessionView) -> None:
        """Called at the start of each cycle."""
        self.session = session

    def labels(self, row: int) -> Mapping[str, str]:
        """The labels of a node. Its name is under `metadata.name`."""
        return self.session.cluster.table.states[row].machine.labels

    def free(self, resource: str, rows: Ints) -> Ints:
        """What each node will have free, with CPU in millicores."""
        return self.session.cluster.table.free(resource)[rows]
