import pytest

from knowledge.search.embedding.loading import unload_model
from tests.support.embedding import EmbeddingServer, download_model


@pytest.fixture(autouse=True)
def _no_model_left_loaded(settings):
    yield
    unload_model()
    (settings.DATA_DIR / "embedding_model.json").unlink(missing_ok=True)


@pytest.fixture
def real_model(set_options):
    """The default model. A test that uses it carries the `model` marker."""
    set_options(search={"model": str(download_model())})


@pytest.fixture
def endpoint(set_options):
    with EmbeddingServer() as server:
        set_options(search={"model": "topics", "endpoint": server.url})
        yield server
