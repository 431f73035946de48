"""The server's side of `doctor`'s test event, which no app knows and so none stores."""

from config.hooks.events import HookEvent, Reply

EVENT = "FamiliarDoctor"
ANSWER = "Familiar heard the test event."


def answer_doctor(event: HookEvent) -> Reply | None:
    return Reply(message=ANSWER) if event.name == EVENT else None
