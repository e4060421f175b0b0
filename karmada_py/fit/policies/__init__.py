"""The GPU packing policies, by the names that users give them."""

from collections.abc import Callable, Iterable

from karmada_py.fit.mix import RequestMix
from karmada_py.fit.packing import Policy
from karmada_py.fit.policies.baselines import BestFit, Fgd, KubeShare
from karmada_py.fit.policies.learned import Learned
from karmada_py.fit.table import NodeTable

POLICIES = ("default", "fgd", "best-fit", "kubeshare")


def build_policy(name: str, mix: RequestMix, tables: Callable[[], Iterable[NodeTable]]) -> Policy:
    """`tables` gives all the nodes that the mix competes for."""
    if name == "default":
        return Learned(mix, tables)
    return Fgd(mix) if name == "fgd" else BestFit() if name == "best-fit" else KubeShare()
