"""Properties of merging, over generated settings."""

import json
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from config.assistants.claude_code import ClaudeCode
from config.install.edits import Setup, add_rules, hooks_in, remove_rules
from config.install.link import Link, is_our_hook
from config.install.predecessors import is_old_hook
from config.install.undo import Undo

commands = st.sampled_from(["say 好", "lint", "openmemory log-event", "npx @openmem/mcp@1 log-event"])
hooks = st.builds(lambda command: {"type": "command", "command": command}, commands)
groups = st.fixed_dictionaries({"hooks": st.lists(hooks, max_size=3)}, optional={"matcher": st.just("Bash")})
events = st.sampled_from(["Stop", "PreToolUse", "Notification"])
rules = st.lists(
    st.sampled_from(["Bash(ls)", "mcp__openmemory__*", "mcp__openmemory__x", "mcp__familiar__*"]), unique=True
)
documents = st.fixed_dictionaries(
    {},
    optional={
        "hooks": st.dictionaries(events, st.lists(groups | st.just("odd"), max_size=3)),
        "permissions": st.dictionaries(st.sampled_from(["allow", "deny"]), rules),
        "enabledPlugins": st.dictionaries(st.sampled_from(["ai-memory-plugin@a", "b@a"]), st.booleans()),
        "model": st.text(max_size=3),
    },
)
indents = st.sampled_from([2, 4, "\t"])


def settings_edit(allow_tools=False):
    return ClaudeCode().edits(Setup(Link(Path("/data")), None, allow_tools))[0]


@pytest.mark.long
@settings(max_examples=400)
@example({"hooks": {"Stop": [{"hooks": [{"command": "openmemory log-event"}]}], "Other": []}}, 2, False)
@given(documents, indents, st.booleans())
def test_install_is_idempotent_and_uninstall_restores_the_bytes(document, indent, allow_tools):
    text, undo, edit = (
        json.dumps(document, indent=indent, ensure_ascii=False),
        Undo(new_file=False),
        settings_edit(allow_tools),
    )
    installed = edit.add(text, undo)
    assert edit.add(installed, undo) == installed
    assert edit.remove(installed, undo) == text


@given(documents)
def test_other_hooks_stay_in_order_and_ours_come_once(document):
    after = json.loads(settings_edit().add(json.dumps(document), Undo()))
    others = [hook for hook in hooks_in(after) if not is_our_hook(hook)]
    assert others == [hook for hook in hooks_in(document) if not is_old_hook(hook)]
    assert sum(map(is_our_hook, hooks_in(after))) == len(ClaudeCode.hooks) + 1


@given(documents)
def test_nothing_new_is_allowed_unasked(document):
    def allowed(settings):
        return {
            rule.replace("openmemory", "familiar")
            for rule in settings.get("permissions", {}).get("allow", [])
        }

    assert allowed(json.loads(settings_edit().add(json.dumps(document), Undo()))) == allowed(document)


@given(st.lists(st.sampled_from(["Be brief.", "", "用中文"])), st.sampled_from(["\n", "\r\n", "\r"]))
def test_a_rules_file_keeps_the_persons_own_text(lines, newline):
    text = newline.join(lines)
    installed = add_rules(text)
    assert installed.startswith(text)
    assert add_rules(installed) == installed
    assert remove_rules(installed) == text
