"""The errors that a user can cause and fix. The command prints them without a traceback."""


class AuditError(Exception):
    """Says what went wrong and, in `hint`, what to do about it."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message


class UsageError(AuditError):
    """The command cannot start as given: a missing file, key or extra, or a wrong option."""

    exit_code = 2
