"""Whether work that runs once has run, so that it is neither moved nor started again."""

from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json, dig

_CONDITIONS = ("Complete", "Failed", "Succeeded", "Completed")  # The last two are Kubeflow's and JobSet's.


def is_job(kind: str) -> bool:
    return kind.endswith(("Job", "JobSet"))


def has_ended(resource: Json, status: Json | None) -> bool:
    if resource["kind"] == "Pod":
        return dig(status, "phase") in ("Succeeded", "Failed")
    return is_job(resource["kind"]) and (
        any(is_true({"status": status}, end) for end in _CONDITIONS)
        or dig(status, "state", "phase") in ("Completed", "Failed", "Terminated")  # Volcano
        or dig(status, "jobDeploymentStatus") in ("Complete", "Failed")  # Ray
    )
