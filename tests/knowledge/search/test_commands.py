import pytest

from tests.support.embedding import MODEL_ENV, EmbeddingServer, download_model
from tests.support.tools import wait_for


def remember(familiar, *contents):
    for content in contents:
        familiar.run("capture", content)
    familiar.run("consolidate")


def test_search_needs_no_server_and_no_model(familiar):
    remember(familiar, "I keep bees \x1b[31min the garden")
    printed = familiar.run("search", "bee", "garden", "--explain").stdout
    assert "I keep bees" in printed and "keywords +" in printed and "keyword-only" in printed
    assert "\x1b" not in printed
    assert familiar.json("search", "bees", "--as-of", "2001-01-01")["results"] == []
    for arguments, complaint in [([""], "query"), (["a", "--as-of", "soon"], "--as-of")]:
        refused = familiar.run("search", *arguments, check=False)
        assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)
        assert complaint in refused.stderr


def test_reindex_says_why_it_has_no_model(familiar):
    failed = familiar.run("reindex", check=False)
    assert failed.returncode == 1 and "could not be downloaded: HF_HUB_OFFLINE is set" in failed.stderr
    assert len(failed.stderr.splitlines()) == 1


def test_a_running_server_sees_what_other_processes_write_and_rebuild(familiar):
    with EmbeddingServer() as endpoint:
        familiar.configure(search={"model": "topics", "endpoint": endpoint.url})
        familiar.start()
        assert familiar.tool("search_knowledge", query="puppy")["results"] == []
        remember(familiar, "My dog barks")
        wait_for(lambda: "My dog barks" in endpoint.texts)  # unasked
        assert len(familiar.tool("search_knowledge", query="puppy")["results"]) == 1
        assert familiar.json("reindex", "--all")["model"] == "topics"
        assert len(familiar.tool("search_knowledge", query="puppy")["results"]) == 1


@pytest.mark.model
def test_reindex_builds_the_vectors_and_only_the_web_process_loads_the_model(familiar):
    download_model()
    familiar.env |= MODEL_ENV
    remember(familiar, "I have a golden retriever")
    assert familiar.json("reindex")["vectors"] == 1
    assert familiar.json("reindex")["vectors"] == 0
    answer = familiar.start().tool("search_knowledge", query="dog")
    assert answer["mode"] == "hybrid" and len(answer["results"]) == 1
    loaded = [any("onnxruntime" in part.path for part in one.memory_maps()) for one in familiar.processes()]
    assert loaded[0] and not any(loaded[1:])
