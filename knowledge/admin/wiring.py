"""What the knowledge app adds to the home page."""


def register() -> None:
    pass
