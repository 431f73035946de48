import io
import json
import zipfile

import pytest

from config.errors import FamiliarError
from knowledge.models import Session
from knowledge.transfer import sources
from tests.knowledge.transfer.samples import TEXTS, chatgpt_chat


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_every_part_of_an_export_is_read_and_nothing_else(load, tmp_path):
    parts = {f"../export/conversations-00{n}.json": json.dumps([chatgpt_chat(str(n))]) for n in range(2)}
    report = load("export.zip", zipped(parts | {"user.json": '{"id": 1}', "README.md": "- no fact"}))
    assert +report.added == {"conversations": 2, "events": 4}
    assert [path.name for path in tmp_path.iterdir()] == ["export.zip"]


def test_an_archive_that_expands_too_far_is_refused_unread(load, monkeypatch):
    monkeypatch.setattr(sources, "ARCHIVE_RATIO_FROM_BYTES", 1_000_000)
    with pytest.raises(FamiliarError, match="would expand to 2,00"):
        load("bomb.zip", zipped({"conversations.json": TEXTS["claude.json"] + " " * 2_000_000}))
    assert not Session.objects.exists()


@pytest.mark.parametrize(
    ("spoil", "method", "message"),
    [
        (lambda content: content[:-40], zipfile.ZIP_DEFLATED, "incomplete ZIP"),
        (lambda content: content.replace(b"bees", b"boos"), zipfile.ZIP_STORED, "damaged at"),
        (lambda content: content, zipfile.ZIP_BZIP2, "Unpack it first"),
    ],
)
def test_an_unreadable_archive_says_why(spoil, method, message, load):
    with pytest.raises(FamiliarError, match=message):
        load("export.zip", spoil(zipped({"conversations.json": TEXTS["claude.json"]}, method)))
