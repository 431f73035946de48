import pytest

from knowledge.transfer.importer import import_knowledge


@pytest.fixture
def load(db, tmp_path):
    """`load("notes.md", text)` writes the file and imports it."""

    def run(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_knowledge(path=path, **options)

    return run
