"""What a role of the hub process is given for one term of leadership."""

from dataclasses import dataclass

from karmada_py.hub.settings import HubSettings
from karmada_py.hub.state import HubState
from karmada_py.kube import Client
from karmada_py.runtime.events import EventRecorder


@dataclass(frozen=True, kw_only=True)
class HubContext:
    """The state outlives the term, so a role must undo its subscriptions when it is cancelled."""

    client: Client  # Fenced by the role's Lease. Give `client.fence` to the clients of members too.
    state: HubState  # Synced, and at least as new as the start of the term.
    events: EventRecorder
    settings: HubSettings
