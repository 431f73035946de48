import pytest


@pytest.fixture
def on_sqlite(familiar):
    """For behaviour that belongs to a database in the data folder."""
    familiar.env.pop("FAMILIAR_DATABASE_URL", None)
    return familiar
