import json
import shutil

import pytest

from config.assistants.claude_code import ClaudeCode
from config.errors import FamiliarError
from config.install.edits import hooks_in
from config.install.link import is_our_hook

SETTINGS = ".claude/settings.json"
ASSISTANTS = ["claude-code", "claude-desktop", "cursor", "windsurf"]
SERVER_FILES = {
    "claude-code": ".claude.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "cursor": ".cursor/mcp.json",
    "windsurf": ".codeium/windsurf/mcp_config.json",
}
OPENMEMORY = {"command": "npx", "args": ["-y", "@openmem/mcp@0.8.0"]}
MINE = {"type": "command", "command": "say done"}


@pytest.fixture(autouse=True)
def _on_linux(monkeypatch):
    monkeypatch.setattr("config.install.edits.sys", type("sys", (), {"platform": "linux"}))


def hook(command):
    return {"type": "command", "command": command}


@pytest.mark.parametrize("client", ASSISTANTS)
def test_the_entry_replaces_openmemory_until_it_is_uninstalled(home, client):
    home.write(SERVER_FILES[client], {"mcpServers": {"memory": OPENMEMORY, "other": {"command": "x"}}})
    before = home.snapshot()
    home.install(client)
    servers = home.read(SERVER_FILES[client])["mcpServers"]
    assert list(servers) == ["other", "familiar"]
    assert servers["familiar"]["args"][-3:] == ["mcp", "--data", str(home.data)]
    assert home.install(client) == []
    home.uninstall(client)
    assert home.snapshot() == before
    assert home.uninstall(client) == []


@pytest.mark.parametrize("client", ["claude-code", "cursor", "windsurf"])
def test_a_project_gets_hooks_and_rules_and_is_left_as_it_was(home, client):
    before = home.snapshot()
    written = [change.path for change in home.install(client, home.project)]
    outside = [path.name for path in written if not path.is_relative_to(home.project)]
    assert outside == (["mcp_config.json"] if client == "windsurf" else [])
    text = "".join(path.read_text() for path in written)
    assert all(word in text for word in ("get_profile", "recall", "capture_fact", "consolidate", "-IS"))
    home.uninstall(client, project=home.project)
    assert home.snapshot() == before


def test_windsurfs_one_server_list_outlasts_one_of_two_installs(home):
    home.install("windsurf")
    home.install("windsurf", home.project)
    home.uninstall("windsurf", project=home.project)
    assert "familiar" in home.read(SERVER_FILES["windsurf"])["mcpServers"]


def test_each_events_first_hook_is_synchronous(home):
    home.install()
    hooks = home.read(SETTINGS)["hooks"]
    assert all(
        set(hooks[event][0]["hooks"][0]) == {"type", "command", "timeout"} for event in ClaudeCode.hooks
    )
    assert hooks["Stop"][0]["hooks"][1]["asyncRewake"] is True
    assert home.read(".claude.json")["mcpServers"]["familiar"]["alwaysLoad"] is True


def test_both_predecessors_give_way_and_come_back(home):
    home.write(".claude.json", {"projects": {"/p": {"mcpServers": {"mem": OPENMEMORY}}}})
    old_plugin = hook('python "/opt/ai-memory-plugin/hooks/scripts/pre_tool_use.py"')
    own_note = hook("openmemory log-event --content 'left the desk'")
    settings = {
        "hooks": {
            "Stop": [{"hooks": [hook("openmemory log-event --role assistant"), MINE, own_note]}],
            "UserPromptSubmit": [{"hooks": [hook("npx -y @openmem/mcp log-event --content-type text")]}],
            "PreToolUse": [{"matcher": "Bash", "hooks": [old_plugin]}],
        },
        "enabledPlugins": {"ai-memory-plugin@local": True, "other@local": True},
        "permissions": {"allow": ["mcp__openmemory__*", "Bash(ls)"], "deny": ["mcp__mem__get_events"]},
    }
    home.write(SETTINGS, settings)
    before = home.snapshot()
    home.install()
    after = home.read(SETTINGS)
    assert [one for one in hooks_in(after) if not is_our_hook(one)] == [MINE, own_note]
    assert after["enabledPlugins"] == {"ai-memory-plugin@local": False, "other@local": True}
    assert after["permissions"] == {
        "allow": ["mcp__familiar__*", "Bash(ls)"],
        "deny": ["mcp__familiar__get_events"],
    }
    assert home.read(".claude.json")["projects"]["/p"]["mcpServers"] == {}
    home.uninstall()
    assert home.snapshot() == before


def test_mem0s_server_of_the_same_name_is_not_ours_to_replace(home):
    mem0 = {"command": "npx", "args": ["-y", "openmemory"]}
    home.write(".claude.json", {"mcpServers": {"openmemory": mem0}})
    home.write(SETTINGS, {"permissions": {"allow": ["mcp__openmemory__*"]}})
    home.install()
    assert home.read(".claude.json")["mcpServers"]["openmemory"] == mem0
    assert home.read(SETTINGS)["permissions"] == {"allow": ["mcp__openmemory__*"]}


def test_a_predecessor_put_back_by_hand_is_restored_once(home):
    settings = {"hooks": {"Stop": [{"hooks": [hook("openmemory log-event")]}]}}
    home.write(SETTINGS, settings)
    home.install()
    home.write(SETTINGS, settings)
    home.install()
    home.write(SETTINGS, settings)
    home.uninstall()
    assert home.read(SETTINGS) == settings


def test_the_allow_rule_is_written_only_when_wanted_and_never_for_teammates(home):
    home.install(project=home.project)
    assert "mcp__familiar" not in str(home.snapshot())
    home.install(project=home.project, allow_tools=True)
    assert "permissions" not in home.read(home.project / SETTINGS)
    personal = home.project / ".claude/settings.local.json"
    assert home.read(personal) == {"permissions": {"allow": ["mcp__familiar__*"]}}
    home.uninstall(project=home.project)
    assert not personal.exists()


def test_what_the_person_adds_later_stays(home):
    home.install()
    settings, state = home.read(SETTINGS), home.read(".claude.json")
    settings["hooks"]["Stop"][0]["hooks"].append(MINE)
    state["mcpServers"]["familiar"]["env"] = {"FAMILIAR_AUTOSTART": "0"}
    home.write(SETTINGS, settings | {"model": "opus"})
    home.write(".claude.json", state)
    home.install()
    assert home.read(".claude.json") == state
    home.uninstall()
    assert home.read(SETTINGS) == {"hooks": {"Stop": [{"matcher": "", "hooks": [MINE]}]}, "model": "opus"}


def test_a_moved_installations_hooks_are_replaced(home):
    moved = hook("/gone/python -IS '/old place/config/hooks/client.py' /d 2>/dev/null || true")
    home.write(SETTINGS, {"hooks": {"PreToolUse": [{"hooks": [moved]}, {"hooks": [MINE]}]}})
    home.install()
    ours, mine = home.read(SETTINGS)["hooks"]["PreToolUse"]
    assert (mine["hooks"], "/gone" in str(ours)) == ([MINE], False)


def test_uninstall_works_after_the_data_folder_was_deleted(home):
    home.write(SETTINGS, {"model": "opus"})
    home.install(allow_tools=True)
    shutil.rmtree(home.data)
    home.data.mkdir()
    home.uninstall()
    assert home.read(SETTINGS) == {"model": "opus"}


@pytest.mark.parametrize("name", [SETTINGS, ".claude.json"])
@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"Stop": {}}, "mcpServers": []}'])
def test_one_bad_file_leaves_every_file_untouched(home, name, text):
    path = home.write(name, text)
    before = home.snapshot()
    with pytest.raises(FamiliarError) as raised:
        home.install()
    assert str(path) in str(raised.value)
    assert home.snapshot() == before


def test_a_dry_run_shows_a_diff_without_secrets_and_writes_nothing(home):
    secret = "ghp_" + "a1B2" * 9
    home.write(".cursor/mcp.json", {"mcpServers": {"github": {"env": {"GITHUB_TOKEN": secret}}}})
    before = home.snapshot()
    output = home.command("install", "cursor", "--dry-run")
    assert '+    "familiar": {' in output
    assert "GITHUB_TOKEN" in output
    assert secret not in output
    assert home.snapshot() == before


def test_install_says_what_a_person_must_know(familiar):
    familiar.env["FAMILIAR_PROVIDER"] = ""
    report = familiar.json("install", "claude-code")
    notes = " ".join(report["notes"])
    assert all(
        words in notes for words in ("model calls", "commands.guard", "built-in memory", "--allow-tools")
    )
    assert {change["action"] for change in report["changes"]} == {"create"}


def test_claude_config_dir_is_followed(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home.path / "work"))
    assert all(change.path.is_relative_to(home.path / "work") for change in home.install())
    assert "familiar" in json.dumps(home.read("work/.claude.json"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["claude-desktop", "--project", "."], "no settings for one project"),
        (["cursor", "--project", "/no/such/folder"], "not a folder"),
        (["cursor", "--url", "ftp://x"], "address"),
        (["cursor", "--allow-tools"], "Only Claude Code, Codex"),
        (["service", "--url", "https://x"], "this machine"),
    ],
)
def test_bad_arguments_are_named(home, arguments, cause):
    with pytest.raises(FamiliarError, match=cause):
        home.command("install", *arguments, "--dry-run")
