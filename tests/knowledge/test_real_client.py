"""The real Claude Code client remembers across conversations."""


def test_a_fact_captured_in_one_conversation_is_found_in_the_next(familiar, claude):
    familiar.run("install", "claude-code")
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
