"""`familiar nudge`, with no server."""

from tests.nudges.conftest import TOKEN


def test_status_and_send_work_from_chat_api_alone(familiar, gateway, push):
    assert "no nudges" in familiar.run("nudge", "send", check=False).stderr
    familiar.env |= {"CHAT_API": gateway.url, "PUSH_ENDPOINT": push.url, "PUSH_TITLE": "小助手"}
    familiar.env |= {"CHAT_API_TOKEN": TOKEN, "TZ": "Asia/Shanghai"}
    gateway.settings = {"enabled": True, "message": "It is {{now}}"}
    gateway.say(ago=60)

    said = familiar.run("nudge", "status").stdout
    assert "CHAT_API: due " in said and " CST. Waiting" in said and "not running" in said
    assert gateway.nudges == []

    attempt = familiar.json("nudge", "send")
    assert attempt["message"].endswith("(Asia/Shanghai)")
    assert [message for _at, _chat, message in gateway.nudges] == [attempt["message"]]
    assert push.pushed == [{"title": "小助手", "body": gateway.reply, "url": "/"}]

    gateway.routes["/settings"] = lambda request: request.reply(status=401)
    assert familiar.json("nudge", "status")["nudges"][0]["reason"] == "unauthorised"
    for arguments, cause in ((["CHAT_API"], "refused the token"), (["other"], "There are: CHAT_API")):
        done = familiar.run("nudge", "send", *arguments, check=False)
        assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1
