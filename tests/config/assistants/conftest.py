from tests.support.installing import home  # noqa: F401
