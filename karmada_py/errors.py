"""The failures that we expect. The command line prints them without a traceback; anything else is a bug."""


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
