"""What a simulated pod does, as its annotations direct, and the status that a kubelet would write for it."""

import math
from dataclasses import dataclass

from karmada_py.api.conditions import condition, stamp
from karmada_py.api.objects import Json, annotations_of, dig, format_time
from karmada_py.api.pods import containers_of
from karmada_py.sandbox.kubelet.errors import AdmissionError

RUN_SECONDS = "karmada-py.io/run-seconds"
EXIT_CODE = "karmada-py.io/exit-code"
READY = "karmada-py.io/ready"

DEFAULT_RUN_SECONDS = 5.0
TERMINATED_EXIT_CODE = 143  # SIGTERM.


@dataclass(frozen=True, kw_only=True)
class Script:
    run_seconds: float  # Infinite for a pod that is restarted whenever it ends.
    exit_code: int
    ready: bool

    @classmethod
    def of(cls, pod: Json) -> "Script":
        """Raises AdmissionError for an annotation that cannot be read, so the pod says what is wrong."""
        annotations = annotations_of(pod)
        seconds = _number(annotations, RUN_SECONDS, DEFAULT_RUN_SECONDS, most=10**9)
        exit_code = int(_number(annotations, EXIT_CODE, 0, most=255))
        if annotations.get(READY, "true") not in ("true", "false"):
            raise AdmissionError("InvalidSimulation", f'annotation {READY} must be "true" or "false"')
        policy = pod["spec"].get("restartPolicy", "Always")
        ends = policy == "Never" or (policy == "OnFailure" and not exit_code)
        ready = annotations.get(READY) != "false" and (ends or not exit_code)
        return cls(run_seconds=seconds if ends else math.inf, exit_code=exit_code, ready=ready)


def _number(annotations: dict[str, str], key: str, default: float, *, most: int) -> float:
    try:
        number = float(annotations.get(key, default))
    except ValueError:
        number = math.nan
    if not 0 <= number <= most:
        raise AdmissionError("InvalidSimulation", f"annotation {key} must be a number from 0 to {most}")
    return number


def running_status(pod: Json, *, ready: bool, now: float) -> Json:
    return _status(pod, "Running", ready=ready, exit_code=None, now=now)


def ended_status(pod: Json, exit_code: int, now: float) -> Json:
    return _status(pod, "Failed" if exit_code else "Succeeded", ready=False, exit_code=exit_code, now=now)


def refused_status(refusal: AdmissionError) -> Json:
    return {"phase": "Failed", "reason": refusal.reason, "message": f"Pod was rejected: {refusal}"}


def _status(pod: Json, phase: str, *, ready: bool, exit_code: int | None, now: float) -> Json:
    started = dig(pod, "status", "startTime") or format_time(now)
    reason = (
        "" if ready else "ContainersNotReady" if exit_code is None else "PodFailed" if exit_code else "PodCompleted"
    )
    ours = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
    previous = dig(pod, "status", "conditions", default=[])
    wanted = [condition(type_, holds, "" if holds else reason, "") for type_, holds in ours.items()]
    status: Json = {
        "phase": phase,
        "startTime": started,
        "conditions": [*stamp(wanted, previous, now), *(other for other in previous if other["type"] not in ours)],
        "initContainerStatuses": [],
        "containerStatuses": [],
    }
    for role, container in containers_of(pod["spec"]):
        code = 0 if role == "init" else exit_code
        if code is None:
            state: Json = {"running": {"startedAt": started}}
        else:
            times = {"startedAt": started, "finishedAt": started if role == "init" else format_time(now)}
            state = {"terminated": {"exitCode": code, "reason": "Error" if code else "Completed", **times}}
        status["containerStatuses" if role == "app" else "initContainerStatuses"].append(
            {
                "name": container["name"],
                "image": container.get("image", ""),
                "imageID": "",
                "restartCount": 0,
                "started": code is None,
                "ready": ready or role == "init",
                "state": state,
            }
        )
    return status
