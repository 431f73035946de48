import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.assistants import ASSISTANTS
from config.assistants.adapter import Hook
from config.errors import FamiliarError
from config.health.assistants import check_clients
from config.hooks import spool
from config.install.edits import Setup, hooks_in
from config.install.link import Link, command_of
from config.install.undo import Undo
from tests.support.tools import ROOT

COMMENTED = '// 我的设置\r\n{\r\n\t"url": "//x/*y*/", // why\r\n\t/* {, */\r\n\t"l": [1,],\r\n}\r\n'
FILES = {
    "codex": {
        ".codex/config.toml": '# 我的设置\nmodel = "x" # why\n\n[mcp_servers.other]\ncommand = "y"\n# end',
        ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say"}]}]}}',
        ".codex/AGENTS.md": "Be brief.",
    },
    "gemini": {".gemini/settings.json": COMMENTED, ".gemini/trustedFolders.json": '{"/p": "TRUST_FOLDER"}'},
    "qwen": {".qwen/settings.json": '{\n  "mcpServers": { // none yet\n  }\n}\n'},
    "opencode": {".config/opencode/opencode.jsonc": COMMENTED},
    "copilot": {
        ".copilot/hooks/familiar.json": "\n",
        ".copilot/mcp-config.json": '{"mcpServers": {"other": {"command": "y"}}}',
    },
}


def verdict():
    (finding,) = check_clients()
    return finding.level, finding.detail


@pytest.mark.parametrize("has_files", [False, True])
@pytest.mark.parametrize("client", FILES)
def test_uninstall_leaves_every_byte_as_it_was(home, client, has_files):
    for name, text in FILES[client].items() if has_files else ():
        home.write(name, text)
    before = home.snapshot()
    changes = home.install(client, allow_tools=True)
    assert any("capture_fact" in change.after for change in changes)
    assert all(change.after.count("why") == (change.before or "").count("why") for change in changes)
    assert home.install(client) == []
    assert verdict()[0] == (
        "warning" if client == "codex" or (client, has_files) == ("gemini", False) else "ok"
    )
    home.uninstall(client)
    assert home.snapshot() == before


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("codex", ".codex/config.toml", 'model = "x"\n\n[broken\n'),
        ("codex", ".codex/hooks.json", "{\n\n// no comments here\n}"),
        ("gemini", ".gemini/settings.json", '/* a\nb */ {\n"a" 1}'),
        ("opencode", ".config/opencode/opencode.json", '{\n// x\n"a": }'),
    ],
)
def test_a_file_that_does_not_parse_is_left_with_its_line_named(home, client, name, text):
    home.write(name, text)
    before = home.snapshot()
    with pytest.raises(FamiliarError, match=f"{name}.*line 3"):
        home.install(client)
    assert home.snapshot() == before


TOML_LINES = [
    "",
    "# note",
    'a = """\n[mcp_servers.familiar]\n"""',
    "b = [\n[1],\n]",
    "[x]",
    "[[y]]",
    "[mcp_servers.z]",
]


@given(st.lists(st.sampled_from(TOML_LINES), unique=True), st.sampled_from(["\n", "\r\n"]))
def test_any_codex_settings_get_the_server_and_come_back(lines, newline):
    text, undo = "\n".join(lines).replace("\n", newline), Undo(new_file=False)
    edit = ASSISTANTS["codex"].edits(Setup(Link(Path('/数据 "d"'))))[1]
    installed = edit.add(text, undo)
    assert tomllib.loads(installed)["mcp_servers"]["familiar"]["args"][-1] == '/数据 "d"'
    assert edit.remove(installed, undo) == text


def test_what_codex_and_the_person_add_later_stays(home):
    path = home.write(".codex/config.toml", 'model = "x"\n')
    home.install("codex")
    assert "trust" in verdict()[1]
    events = [re.sub(r"\B(?=[A-Z])", "_", name).lower() for name in ASSISTANTS["codex"].hooks]
    keys = [f"{home.path}/.codex/hooks.json:{event}:0:0" for event in events]
    trust = "\n# trusted\n" + "".join(f'[hooks.state."{key}"]\ntrusted_hash = "h"\n' for key in keys)
    path.write_text(path.read_text() + 'env = { A = "b" }\n' + trust)
    assert verdict()[0] == "ok"
    path.write_text(path.read_text().replace(str(ROOT / "manage.py"), "/moved/manage.py"))
    assert verdict()[0] == "fault"
    home.install("codex")
    assert verdict()[0] == "ok" and 'env = { A = "b" }' in path.read_text()
    home.uninstall("codex")
    assert path.read_text() == 'model = "x"\n' + trust


@pytest.mark.parametrize("client", FILES)
def test_doctor_names_a_moved_installation(home, client):
    for change in home.install(client):
        change.path.write_text(change.after.replace(f"{ROOT}/config", "/moved/config"))
    level, detail = verdict()
    assert level == "fault" and "/moved/config/hooks/client.py" in detail


@pytest.mark.parametrize(
    ("client", "name", "event"),
    [
        ("copilot", ".copilot/hooks/familiar.json", "sessionStart"),
        ("cursor", ".cursor/hooks.json", "sessionStart"),
    ],
)
def test_an_installed_hook_spools_under_its_assistant_and_never_blocks(home, client, name, event):
    def run(command):
        environment = {"PATH": "/usr/bin:/bin", "FAMILIAR_AUTOSTART": "0"}
        body = json.dumps({"hook_event_name": event} if client == "cursor" else {"source": "new"})
        done = subprocess.run(
            command, shell=True, input=body, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    home.install(client)
    command, silence = command_of(hooks_in(home.read(name))[0]), "{}\n" if client == "cursor" else ""
    assert run(command) == run(command.replace(str(ROOT), "/deleted")) == (0, silence)
    assert [(one.assistant, one.payload["hook_event_name"]) for _, one in spool.entries(home.data)] == [
        (client, event)
    ]


def test_devin_desktop_gets_the_server_where_it_looks(home):
    (home.path / ".config/devin").mkdir(parents=True)
    home.install("windsurf")
    assert "familiar" in home.read(".config/devin/mcp_config.json")["mcpServers"]


def test_install_alone_offers_what_it_finds(home, db, monkeypatch):
    monkeypatch.setattr("config.management.commands.install.prepare_store", lambda: None)
    assert "No assistant was found" in home.command("install")
    home.write(".qwen/settings.json", "{}")
    home.write("bin/copilot", "").chmod(0o755)
    before = home.snapshot()
    output = home.command("install")
    assert "install qwen" in output and "install copilot" in output and home.snapshot() == before

    home.write(".codex/config.toml", "[")
    with pytest.raises(FamiliarError, match=r"Codex: .*config\.toml"):
        home.command("install", "--yes")
    shutil.rmtree(home.path / ".codex")
    assert home.command("install").count("connected already") == 2


def test_the_plugin_has_claude_codes_hooks_and_no_version_to_hold_updates_back():
    plugin = ROOT / ".claude-plugin" / "familiar"
    used = [name for name, when in ASSISTANTS["claude-code"].hooks.items() if when is not Hook.UNUSED]
    assert sorted(json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]) == sorted(used)
    assert "version" not in json.loads((plugin / ".claude-plugin/plugin.json").read_text())


def test_opencodes_entry_is_found_after_its_other_settings_file_appears(home):
    first = home.write(".config/opencode/opencode.jsonc", COMMENTED)
    home.install("opencode")
    home.write(".config/opencode/opencode.json", {"theme": "dark"})
    assert (verdict()[0], home.install("opencode")) == ("ok", [])
    home.uninstall("opencode")
    assert first.read_bytes() == COMMENTED.encode()


def test_an_offer_repeats_the_options_that_were_given(home):
    for name in (".claude", ".cursor"):
        (home.path / name).mkdir()
    offers = home.command("install", "--allow-tools", "--url", "https://familiar.example.org")
    assert "install claude-code --url https://familiar.example.org --allow-tools\n" in offers
    assert "install cursor --url https://familiar.example.org\n" in offers


@pytest.mark.parametrize(
    ("client", "name"), [("claude-code", ".claude.json"), ("qwen", ".qwen/settings.json")]
)
def test_the_persons_own_http_entry_is_put_back_and_is_no_predecessor(home, client, name):
    own = {"url": "https://familiar.example.org/mcp", "headers": {"Authorization": "Bearer fam_1"}}
    home.write(name, {"mcpServers": {"familiar": own, "other": {"command": "y"}}})
    before = home.snapshot()
    assert (list(check_clients()), home.uninstall(client)) == ([], [])
    assert not any(change.replaces_predecessor for change in home.install(client))
    assert ("url" in home.read(name)["mcpServers"]["familiar"], verdict()[0]) == (False, "ok")
    home.uninstall(client)
    assert home.snapshot() == before


def test_codexs_http_entry_is_left_alone(home):
    home.write(".codex/config.toml", '[mcp_servers.familiar]\nurl = "https://familiar.example.org/mcp"\n')
    before = home.snapshot()
    with pytest.raises(FamiliarError, match="over HTTP"):
        home.install("codex")
    home.uninstall("codex")
    assert home.snapshot() == before


def test_doctor_names_the_step_for_an_install_without_the_subagents_hook(home):
    home.install("claude-code")
    settings = home.read(".claude/settings.json")
    del settings["hooks"]["SubagentStart"]
    home.write(".claude/settings.json", json.dumps(settings))
    (finding,) = check_clients()
    assert finding.level == "warning" and "familiar install claude-code" in finding.cure


@pytest.mark.parametrize(
    ("client", "file", "grant"),
    [
        ("claude-code", ".claude/settings.json", "mcp__familiar__*"),
        ("codex", ".codex/config.toml", "approve"),
        ("gemini", ".gemini/settings.json", '"trust"'),
        ("qwen", ".qwen/settings.json", '"trust"'),
    ],
)
def test_only_no_allow_tools_takes_an_earlier_grant_away(home, monkeypatch, client, file, grant):
    monkeypatch.setattr("config.management.commands.install.prepare_store", lambda: None)
    monkeypatch.setattr("config.install.installer.about_memory", lambda *_, stored: [])
    monkeypatch.setattr("config.management.commands.install.Command._offer_to_learn", lambda *_: None)
    for options, is_granted in [(["--allow-tools"], True), ([], True), (["--no-allow-tools"], False)]:
        home.command("install", client, *options)
        assert (grant in (home.path / file).read_text()) == is_granted
    home.command("uninstall", client)
    assert not (home.path / file).exists()
