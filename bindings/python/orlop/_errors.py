"""One exception for each of the library's error codes."""


class OrlopError(Exception):
    """The base of every error that the library reports."""


class InvalidArgumentError(OrlopError, ValueError):
    """A wrong name, type, shape, value or option."""


class InvalidModelError(OrlopError, ValueError):
    """A damaged or inconsistent model."""


class UnsupportedError(OrlopError, NotImplementedError):
    """Something valid that Orlop lacks, such as an operator."""


class FileError(OrlopError, OSError):
    """A file could not be opened, read or written."""


class OutOfMemoryError(OrlopError, MemoryError):
    """An allocation failed."""


class InvalidDataError(OrlopError, ValueError):
    """A damaged data file."""


class NotFiniteError(OrlopError, ArithmeticError):
    """Training met an infinity or a NaN."""


class PluginError(OrlopError, RuntimeError):
    """A plug-in, or one of its operators, reported a failure."""


_BY_CODE: dict[int, type[OrlopError]] = {
    1: InvalidArgumentError,
    2: InvalidModelError,
    3: UnsupportedError,
    4: FileError,
    5: OutOfMemoryError,
    6: InvalidDataError,
    7: NotFiniteError,
    9: PluginError,
}


def from_code(code: int, message: str) -> OrlopError:
    """The exception for an `orlop_code`. The extension calls this."""
    return _BY_CODE.get(code, OrlopError)(message)
