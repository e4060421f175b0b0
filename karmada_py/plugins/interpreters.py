"""For teaching the hub a custom kind. Register the class in the `karmada_py.interpreters` entry points."""

from karmada_py.workloads.interpreter import Interpreter, MemberStatus, PodSet

__all__ = ["Interpreter", "MemberStatus", "PodSet"]
