"""Expected failures. A route turns one into a 4xx, a command into one line on stderr."""


class FamiliarError(Exception):
    """Something the person can mend. The message names the cause and, where it can, the cure."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else str(self.message)


class NotFoundError(FamiliarError):
    """The thing named does not exist, or the caller may not know that it does."""
