import pytest

from config.errors import FamiliarError
from config.extending import additions
from config.health import findings
from config.health.assistants import all_targets, check_clients, connections
from config.hooks.remote import installed_in
from config.install.installer import Target
from tests.support.tools import ROOT

SETTINGS = ".claude/settings.json"


def verdicts():
    return [(finding.name, finding.level) for finding in check_clients()]


def test_only_connected_assistants_are_reported(home):
    home.write(".codeium/windsurf/mcp_config.json", "// not ours to judge")
    assert verdicts() == []
    home.install()
    home.install("cursor")
    assert verdicts() == [("Claude Code", "ok"), ("Cursor", "ok")]


@pytest.mark.parametrize(
    ("name", "old", "new", "level", "cause"),
    [
        (
            SETTINGS,
            f"{ROOT}/config",
            "/moved/config",
            "fault",
            "/moved/config/hooks/client.py, which is gone",
        ),
        (".claude.json", f"{ROOT}/manage.py", "/moved/manage.py", "fault", "/moved/manage.py, which is gone"),
        (".claude.json", '"familiar"', '"renamed"', "fault", "no longer in"),
        (SETTINGS, '"hooks": {', '"disableAllHooks": true, "hooks": {', "fault", "disableAllHooks"),
        (SETTINGS, '"hooks": {', ', "hooks": {', "fault", "not valid JSON"),
        (
            SETTINGS,
            '"Stop": [',
            '"Stop": [{"hooks": [{"command": "openmemory log-event"}]},',
            "warning",
            "predecessor",
        ),
        (SETTINGS, "/.familiar", "/.other", "warning", "not as this installation"),
    ],
)
def test_each_kind_of_damage_is_named(home, name, old, new, level, cause):
    home.install()
    home.write(name, (home.path / name).read_text().replace(old, new))
    (finding,) = check_clients()
    assert (finding.level, cause in finding.detail) == (level, True), finding


def test_a_projects_installation_is_checked_from_anywhere(home):
    home.install("cursor", home.project)
    assert Target("cursor", home.project) in all_targets(home.path)
    assert [found.finding.level for found in connections(all_targets(home.path))] == ["ok"]


def test_a_predecessor_left_in_this_project_is_found(home):
    home.install()
    home.write(home.project / ".mcp.json", {"mcpServers": {"openmemory": {"command": "openmemory"}}})
    _, here = (found.finding for found in connections(all_targets(home.project)))
    assert (here.level, "--project" in here.cure) == ("warning", True)


def test_a_check_that_fails_hides_no_other(monkeypatch):
    fine = findings.Finding("Fine", findings.Level.OK, "")
    monkeypatch.setattr(additions(), "checks", [lambda: 1 / 0, lambda: [fine]])
    assert [finding.level for finding in findings.collect()] == ["fault", "ok"]


def test_the_cure_keeps_an_assistant_with_its_own_server(home, monkeypatch):
    monkeypatch.setenv("FAMILIAR_TOKEN", "fam_1")
    home.command("install", "claude-code", "--url", "https://familiar.example.org")
    home.install("claude-code", home.project)
    for name in (SETTINGS, ".claude.json"):
        home.write(name, (home.path / name).read_text().replace(str(ROOT), "/moved"))
    moved, project = connections(all_targets(home.path))
    assert "install claude-code --url https://familiar.example.org”" in moved.finding.cure
    assert (project.finding.level, project.link.remote) == ("ok", False)


def test_a_token_given_to_one_assistant_changes_no_others_rights(home, monkeypatch):
    def install(client, token=""):
        monkeypatch.setenv("FAMILIAR_TOKEN", token)
        home.command("install", client, "--url", "https://familiar.example.org")
        found = list(connections(all_targets(home.path)))
        assert {one.finding.level for one in found} == {"ok"}
        return {one.assistant.name: installed_in(one.link.folder).token for one in found}

    install("claude-code", "revoked")
    assert install("claude-code", "narrow") == {"claude-code": "narrow"}
    assert [path.name for path in (home.data / "remotes").iterdir()] == ["familiar.example.org"]
    assert install("cursor") == {"claude-code": "narrow", "cursor": "narrow"}
    assert install("cursor", "wide") == install("cursor") == {"claude-code": "narrow", "cursor": "wide"}
    with pytest.raises(FamiliarError, match="Set FAMILIAR_TOKEN"):
        install("windsurf")
    assert install("claude-code", "wide") == {"claude-code": "wide", "cursor": "wide"}
