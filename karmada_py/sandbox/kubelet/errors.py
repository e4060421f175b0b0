"""How a node turns a pod away."""


class AdmissionError(Exception):
    """The node refuses a pod, which then fails with this reason."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
