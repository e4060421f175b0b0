"""The failures that we expect. The command line prints them without a traceback; anything else is a bug."""

import logging


class KarmadaError(Exception):
    """A failure whose message tells the user what to do."""

    exit_status = 1


class RefusedError(KarmadaError):
    """The request was understood and the answer is no."""


class InputError(KarmadaError):
    """A flag, file or object is wrong. The message names it."""

    exit_status = 2


class UnreachableError(KarmadaError):
    """A cluster gave no usable answer. A write that fails this way may still have happened."""

    exit_status = 3


class PluginError(KarmadaError):
    """A plugin broke, which is not the same as saying no. The workload in hand waits, with this as its reason."""

    def __init__(self, plugin: str, cause: Exception) -> None:
        super().__init__(f"plugin {plugin} failed: {type(cause).__name__}: {cause}")


def explain_failure(error: Exception) -> str:
    """Words for a condition. A bug is logged, and named only by its type, since its message could quote a Secret."""
    if isinstance(error, KarmadaError):
        return str(error)
    logging.getLogger(__name__).error("an unexpected error was contained", exc_info=error)
    return f"karmada-py failed on it with an unexpected {type(error).__name__}; its log has the details"
