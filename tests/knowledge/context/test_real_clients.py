"""What real clients send their model."""

import json

import pytest

from tests.support.assistants import Codex
from tests.support.patience import install_patient_hooks

FACT = "Amounts in this file are whole quokkas"


def times_told(requests):
    """How often the fact stands in the first request, in the one that the edit answers, and in the last."""
    working = [json.dumps(request) for request in requests if request.get("tools")]
    return [request.count(FACT) for request in (working[0], working[1], working[-1])]


def test_claude_code_is_briefed_by_a_stopped_server_and_told_of_a_file_once(familiar, claude):
    install_patient_hooks(familiar)
    familiar.start()
    familiar.tool("capture_fact", content=FACT, files=["tax.py"], project=str(claude.project))
    familiar.tool("capture_fact", content="Never push to wombat", project=str(claude.project))
    familiar.run("stop")
    claude.env["FAMILIAR_AUTOSTART"] = "1"
    claude.write("tax.py", "rate = 1\n")
    file = {"file_path": str(claude.project / "tax.py")}
    edit = {"tool": "Edit", "input": file | {"old_string": "1", "new_string": "2"}}
    claude.session([{"tool": "Read", "input": file}, edit, {"tool": "Read", "input": file}])
    assert (claude.project / "tax.py").read_text() == "rate = 2\n"
    assert times_told(claude.model.requests) == [0, 1, 1]
    assert "Never push to wombat" in str(next(one for one in claude.model.requests if one.get("tools")))


@pytest.mark.client
def test_codex_is_told_of_a_file_that_it_reads_in_the_shell(familiar):
    with Codex(familiar) as codex:
        install_patient_hooks(familiar, "codex")
        familiar.start()
        familiar.tool("capture_fact", content=FACT, files=["tax.py"], project=str(codex.project))
        (codex.project / "tax.py").write_text("rate = 1\n")
        codex.session(["sed -n 1,20p tax.py", "sed -i s/1/2/ tax.py", "cat tax.py"])
        assert (codex.project / "tax.py").read_text() == "rate = 2\n"
        assert times_told(codex.requests) == [0, 1, 1]
