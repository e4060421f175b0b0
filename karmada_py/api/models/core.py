"""Kubernetes' own types, as far as our kinds embed them."""

from typing import Literal

from karmada_py.api.models.base import Name, Part, Rule, Time


class Condition(Part):
    """One aspect of an object's state."""

    type: Name
    """The aspect, in CamelCase."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str | None = None
    """The cause, in CamelCase, for programs."""
    message: str | None = None
    """The cause, for people."""
    last_transition_time: Time | None = None
    """When the status last changed."""
    observed_generation: int | None = None
    """The object's generation that this describes."""


class LabelRequirement(Part):
    """A test of one label."""

    key: Name
    """The label's key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """NotIn also passes when the label is absent."""
    values: list[str] | None = None
    """The values for In and NotIn."""

    rules = (
        Rule(
            "In and NotIn need values; Exists and DoesNotExist take none",
            "(self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)",
            lambda self: (self.operator in ("In", "NotIn")) == bool(self.values),
        ),
    )


class LabelSelector(Part):
    """Matches labels that pass every test. An empty selector matches everything."""

    match_labels: dict[str, str] | None = None
    """Labels that must be present with these values."""
    match_expressions: list[LabelRequirement] | None = None
    """Further tests."""


class NodeRequirement(Part):
    """A test of one label or field of a node."""

    key: str
    """The label's key, or the field's path."""
    operator: str
    """In, NotIn, Exists, DoesNotExist, Gt or Lt."""
    values: list[str] | None = None
    """What the operator compares with."""


class NodeSelectorTerm(Part):
    """Matches nodes that pass every test."""

    match_expressions: list[NodeRequirement] | None = None
    """Tests of labels."""
    match_fields: list[NodeRequirement] | None = None
    """Tests of fields."""


class NodeSelector(Part):
    """Matches nodes that any one term matches."""

    node_selector_terms: list[NodeSelectorTerm]
    """The alternatives."""


class Taint(Part):
    """Repels whatever does not tolerate it."""

    key: Name
    """What tolerations refer to."""
    value: str | None = None
    """A detail that a toleration may demand."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    """NoSchedule keeps new work away. NoExecute also evicts what is there."""
    time_added: Time | None = None
    """When the taint was set; tolerationSeconds count from here."""


class Toleration(Part):
    """Accepts the taints that it matches."""

    key: str | None = None
    """The taint's key. Empty, with the operator Exists, matches every key."""
    operator: str | None = None
    """Equal, the default, compares the value. Exists accepts any."""
    value: str | None = None
    """The taint's value."""
    effect: str | None = None
    """The taint's effect. Empty matches every effect."""
    toleration_seconds: int | None = None
    """How long a NoExecute taint is borne. Unset means for ever."""


class ObjectReference(Part):
    """Names an object on the hub."""

    api_version: Name
    """Its group and version, such as apps/v1."""
    kind: Name
    """Its kind, such as Deployment."""
    name: Name
    """Its name."""
    namespace: str | None = None
    """Its namespace, unless it is cluster-scoped."""
