"""Runs Apprise in a process of its own: a JSON question on stdin, a JSON answer on stdout."""

import json
import sys
from typing import Any

import apprise
import requests


def watch_responses(answer: dict[str, Any]) -> None:
    """Note the last HTTP status and `Retry-After` in `answer`.

    Apprise reports only that a push failed, and neither it nor `requests` has a hook for its responses.
    """
    send = requests.Session.send

    def send_and_note(session: requests.Session, request: Any, **options: Any) -> requests.Response:
        response = send(session, request, **options)
        answer.update(status=response.status_code, retry_after=response.headers.get("Retry-After", ""))
        return response

    requests.Session.send = send_and_note  # type: ignore[method-assign, assignment]


def main() -> None:
    question = json.load(sys.stdin)
    services = apprise.Apprise(asset=apprise.AppriseAsset(http_redirects=False))
    answer: dict[str, Any] = {"known": bool(services.add(question["address"])), "status": 0}
    if notification := question.get("notification"):
        watch_responses(answer)
        sent = services.notify(notification["body"], notification["title"], body_format="text")
        answer["delivered"] = bool(sent)
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
