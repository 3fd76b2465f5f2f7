"""The exceptions."""


class Error(Exception):
    """The base of rookscope's exceptions."""


class OpenError(Error):
    """A target cannot be opened."""


class LayoutError(Error):
    """A layout file cannot be read, or has mistakes."""


class ExpressionError(Error, LookupError):
    """An expression is malformed, or names what the target does not have."""


class ReadError(Error):
    """A value cannot be read. `address` is where, if it has one, and `cause` is why."""

    def __init__(self, message: str, address: int | None, cause: str) -> None:
        super().__init__(message, address, cause)
        self.address = address
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[0])


class CorruptError(ReadError):
    """The object at `address` contradicts its layout."""

    def __str__(self) -> str:
        return super().__str__() + ("" if self.address is None else f" (at {self.address:#x})")


class UnreadableError(ReadError):
    """The target has no memory at `address`."""
