"""The real Claude Code client remembers across conversations."""

import subprocess

from tests.support.patience import install_patient_hooks


def test_a_fact_captured_in_one_conversation_is_found_in_the_next(familiar, claude):
    install_patient_hooks(familiar)
    familiar.start()
    claude.session(
        [{"tool": "mcp__familiar__capture_fact", "input": {"content": "User keeps quokkas"}}],
        prompts=["About my pets: quokkas."],
    )
    conversation = claude.output[0]["session_id"]
    (fact,) = familiar.tool("get_session_context", session_id=conversation)["facts"]
    familiar.tool("consolidate")
    (source,) = familiar.tool("get_history", fact_id=fact["id"])["versions"][0]["sources"]
    assert source["events"][0]["content"] == "About my pets: quokkas."
    assert [event["role"] for event in familiar.tool("get_events", session_id=conversation)["events"]] == [
        "user",
        "assistant",
    ]

    first_request = len(claude.model.requests)
    sent = claude.session(
        [{"tool": "mcp__familiar__search_knowledge", "input": {"query": "Which animals does the user keep?"}}]
    )
    assert "User keeps quokkas" in str(claude.tool_results())
    opening = str(next(request for request in claude.model.requests[first_request:] if request.get("tools")))
    assert "# Briefing" in opening and "User keeps quokkas" in opening
    assert "long-term memory" in sent  # the client's first request does not wait for a bridge that is slow


def test_a_worktree_starts_with_its_repository_s_work_and_no_other_s(familiar, claude):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *who, *arguments], cwd=claude.project, env=familiar.env, check=True)

    def work(folder, mark):
        makefile = f"test:\n\t@cat {mark}.txt\n{mark}-setup:\n\t@touch {mark}.txt\n"
        claude.write(folder / "Makefile", makefile)
        rule = {"tool": "mcp__familiar__capture_fact", "input": {"content": f"Never push to {mark}-release"}}
        mended = ["make test", f"make {mark}-setup", "make test"]
        commands = [*mended, f"rm {mark}.txt", *mended]  # a fix is briefed once it has worked twice
        ending = {"text": f"I repaired the {mark} exporter and its tests. The changelog is still to do."}
        claude.session([rule, *commands, ending], prompts=["Repair the exporter"], cwd=folder)

    claude.env["CLAUDE_CODE_ENTRYPOINT"] = "claude-vscode"  # a script's run would leave no handoff
    other, worktree = familiar.home / "other", familiar.home / "hotfix"
    git("init", "-q", other)
    git("commit", "-q", "--allow-empty", "-m", "Begin")
    git("worktree", "add", "-q", worktree)
    install_patient_hooks(familiar)
    familiar.start()
    work(claude.project, "quokka")
    work(other, "wombat")

    first_request = len(claude.model.requests)
    claude.session([], cwd=worktree)
    opening = str(next(request for request in claude.model.requests[first_request:] if request.get("tools")))
    for known in ("I repaired the quokka exporter", "Never push to quokka-release", "make quokka-setup"):
        assert known in opening
    assert "wombat" not in opening
