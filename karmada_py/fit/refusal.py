"""Why something does not fit: a result that a user can act on, as opposed to an error."""

from typing import NamedTuple


class Refusal(NamedTuple):
    reason: str
    """One CamelCase word. Refusals are counted by it."""

    message: str
    """What is short, and by how much."""
