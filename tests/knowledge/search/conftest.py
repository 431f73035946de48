import pytest

from tests.support.embedding import EmbeddingServer


@pytest.fixture(autouse=True)
def _unload(no_model_left_loaded):
    pass


@pytest.fixture
def endpoint(set_options):
    with EmbeddingServer() as server:
        set_options(search={"model": "topics", "endpoint": server.url})
        yield server
