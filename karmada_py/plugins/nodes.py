"""For writing a node plugin. Register its class in the `karmada_py.node_plugins` entry points."""

from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.arguments import Arguments
from karmada_py.nodes.extension import Exclusion, NodePlugin, Vote
from karmada_py.nodes.model import Job, Task

__all__ = ["Arguments", "Exclusion", "Job", "NodePlugin", "Refusal", "Task", "Vote"]
