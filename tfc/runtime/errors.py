"""The errors that running an op can raise, with TensorFlow's names and status codes."""

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(Exception):
    """An op failed. Takes a message, or TensorFlow's `(node_def, op, message)`."""

    error_code = UNKNOWN

    def __init__(self, node_def: object = None, op: object = None, message: str | None = None):
        super().__init__(node_def if message is None else message)

    @property
    def message(self) -> str:
        return str(self)


class CancelledError(OpError):
    """The call was stopped before it finished."""

    error_code = CANCELLED


class UnknownError(OpError):
    """Python code that an op called raised an exception with no closer match."""


class InvalidArgumentError(OpError):
    """An op got a value, shape or dtype that it cannot take."""

    error_code = INVALID_ARGUMENT


class DeadlineExceededError(OpError):
    """Time ran out."""

    error_code = DEADLINE_EXCEEDED


class NotFoundError(OpError):
    """A file or another resource does not exist."""

    error_code = NOT_FOUND


class AlreadyExistsError(OpError):
    """Something that was to be created exists already."""

    error_code = ALREADY_EXISTS


class PermissionDeniedError(OpError):
    """The process may not use a file or another resource."""

    error_code = PERMISSION_DENIED


class ResourceExhaustedError(OpError):
    """Memory ran out."""

    error_code = RESOURCE_EXHAUSTED


class FailedPreconditionError(OpError):
    """The process or the machine is not in the state that the call needs."""

    error_code = FAILED_PRECONDITION


class AbortedError(OpError):
    """The call was abandoned because of another one."""

    error_code = ABORTED


class OutOfRangeError(OpError):
    """An iterator has no more elements."""

    error_code = OUT_OF_RANGE


class UnimplementedError(OpError):
    """tfc cannot do what was asked."""

    error_code = UNIMPLEMENTED


class InternalError(OpError):
    """A fault in tfc itself."""

    error_code = INTERNAL


class UnavailableError(OpError):
    """A resource cannot be reached for now."""

    error_code = UNAVAILABLE


class DataLossError(OpError):
    """A file is truncated or corrupt."""

    error_code = DATA_LOSS


class UnauthenticatedError(OpError):
    """Credentials are missing."""

    error_code = UNAUTHENTICATED


_BY_CODE = {error.error_code: error for error in OpError.__subclasses__()}


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    """The class that stands for a status code."""
    return _BY_CODE.get(error_code, UnknownError)
