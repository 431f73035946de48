"""Running an assistant for one question: its environment, its login, its folder and its time."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from config.assistants.adapter import Assistant, Problem
from config.assistants.records import Payload, json_in
from config.environment import file_variables
from config.errors import FamiliarError
from config.server.children import end_descendants, tied
from config.server.discovery import own_environment

# A login service starts with a bare PATH.
USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local", "~/.opencode/bin", "/opt/homebrew/bin", "/usr/local/bin")
NOT_FOR_THE_CHILD = (
    "FAMILIAR_",
    "CHAT_API",
    "PUSH_",
    "DJANGO_",
    "HF_TOKEN",
    "CLAUDECODE",
    "CLAUDE_PROJECT_DIR",
)
CHECK_SECONDS = 30
LONGEST_COMPLAINT = 500
_PAY_PER_USE = re.compile(r"\w+_API_KEY|ANTHROPIC_AUTH_TOKEN|COPILOT_PROVIDER_BEARER_TOKEN")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass
class Invocation:
    """How a client is run for one question."""

    arguments: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    before_question: str = ""  # for a client that takes no instructions of its own


class Outcome(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


class AssistantModel:
    client: Assistant
    keys: tuple[str, ...] = ()  # the pay-per-use keys that it takes from the environment
    takes_any_key = False  # it talks to many vendors, and its own settings say which key it needs
    endpoint = ""  # the variable that sends it to another service
    login_pattern = ""  # the other variables that may hold the person's login or choice of provider

    def __init__(self, argv: list[str], *, named: str = "") -> None:
        self.argv, self.named = argv, named  # `named` is the command as the person wrote it, if they did
        self.assistant, self.title = self.client.name, self.client.title

    def ask(self, instructions: str, question: str, schema: Payload, *, model: str, seconds: float) -> Any:
        """The answer, as parsed JSON. An empty `model` is a cheap one, or the person's own setting."""
        self.require_usable()
        self._require_endpoints_key()
        if question.lstrip().startswith(("/", "!")):  # a client would take it for one of its commands
            question = f"Question:\n{question}"
        try:
            with tempfile.TemporaryDirectory(prefix="familiar-model-", ignore_cleanup_errors=True) as folder:
                invocation = self.prepare(Path(folder), instructions, schema, model)
                return self.read_answer(self._run(invocation, Path(folder), question, seconds))
        except (OSError, ValueError) as error:
            raise self.failure(_("could not be run: %s") % error) from error

    def login(self) -> str:
        """What a call is made on, such as "your Codex login"."""
        if key := next(filter(file_variables(settings.DATA_DIR).get, self.keys), ""):
            return _("the key %(name)s in %(file)s") % {"name": key, "file": _env_file()}
        if names := self.login_variables():
            return _("the login that %s set") % ", ".join(names)
        return _("your %s login") % self.title

    def check(self) -> list[Problem]:
        """What keeps a call from working, or from using the right login. No model is asked."""
        try:
            self.require_usable()
            self._require_endpoints_key()
            return [*self.problems(), *self._login_problems()]
        except FamiliarError as error:
            return [Problem(str(error), _("Mend that, or choose another model."), is_fault=True)]

    # What each client supplies

    def prepare(self, folder: Path, instructions: str, schema: Payload, model: str) -> Invocation:
        """`folder` takes the files that the call needs. The client runs in an empty one below it."""
        raise NotImplementedError

    def read_answer(self, outcome: Outcome) -> Any:
        raise NotImplementedError

    def require_usable(self) -> None:
        """Raise FamiliarError if its settings rule out a call."""

    def problems(self) -> Iterator[Problem]:
        yield from ()

    def is_logged_in(self) -> bool:
        """False only if it is known not to be."""
        return True

    # The login

    def environment(self) -> dict[str, str]:
        """A pay-per-use key counts only from `.env`: one in a shell may be meant for something else."""
        inherited = {name: value for name, value in own_environment().items() if not _is_key(name)}
        variables = file_variables(settings.DATA_DIR) | inherited
        variables["PATH"] = search_path(Path(self.argv[0]).parent)  # a launcher looks for `node` there
        return {name: value for name, value in variables.items() if not name.startswith(NOT_FOR_THE_CHILD)}

    def _without_others_keys(self) -> dict[str, str]:
        own = self.keys
        return {
            name: value
            for name, value in self.environment().items()
            if name in own or self.takes_any_key or not _is_key(name)
        }

    def login_variables(self) -> list[str]:
        variables = self.environment()
        return sorted(
            name for name in variables if variables[name] and re.fullmatch(self.login_pattern, name)
        )

    def withheld_keys(self) -> list[str]:
        if any(map(self.environment().get, self.keys)):
            return []
        return [name for name in self.keys if os.environ.get(name)]

    def _require_endpoints_key(self) -> None:
        """Without its own key, another service would be sent the token of the person's login."""
        host = urlsplit(self.environment().get(self.endpoint, "")).hostname
        if host and host not in _LOOPBACK and (keys := self.withheld_keys()):
            detail = _("%(endpoint)s is set, and a key counts only from %(file)s. Put %(key)s there.")
            raise FamiliarError(detail % {"endpoint": self.endpoint, "key": keys[0], "file": _env_file()})

    def _login_problems(self) -> Iterator[Problem]:
        place = {"assistant": self.title, "file": _env_file()}
        if not self.is_logged_in():
            key = next(iter([*self.withheld_keys(), *self.keys]), "")
            cure = _("Log in to %(assistant)s, or put %(key)s in %(file)s. A key in a shell is not used.")
            yield Problem(_("%(assistant)s is not logged in.") % place, cure % (place | {"key": key}), True)
        stored = file_variables(settings.DATA_DIR)
        if only_in_shell := [name for name in self.login_variables() if name not in stored]:
            place["names"] = ", ".join(only_in_shell)
            detail = _("%(assistant)s uses %(names)s, which a server that a hook starts is not given.")
            yield Problem(detail % place, _("Put %(names)s in %(file)s.") % place)

    # Running it

    def run_command(self, *arguments: str) -> Outcome:
        """One of the client's own commands, such as `--version`."""
        try:
            with tempfile.TemporaryDirectory(prefix="familiar-model-", ignore_cleanup_errors=True) as folder:
                return self._run(Invocation(list(arguments)), Path(folder), "", CHECK_SECONDS)
        except OSError as error:
            raise self.failure(_("could not be run: %s") % error) from error

    def _run(self, invocation: Invocation, folder: Path, question: str, seconds: float) -> Outcome:
        """The question goes on stdin, since any user of the machine can read a command line.

        The streams are files, because a pipe that a stray child holds open could be waited on for ever.
        """
        empty, streams = folder / "empty", [folder / name for name in ("stdin", "stdout", "stderr")]
        empty.mkdir()
        streams[0].write_bytes((invocation.before_question + question).encode(errors="replace"))
        with streams[0].open("rb") as stdin, streams[1].open("wb") as stdout, streams[2].open("wb") as stderr:
            child = subprocess.Popen(
                tied([*self.argv, *invocation.arguments]),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=empty,
                env=self._without_others_keys() | {"PWD": str(empty)} | invocation.variables,
            )
        try:
            exit_code = child.wait(seconds)
        except subprocess.TimeoutExpired:
            raise self.failure(_("timed out after %d ms.") % round(seconds * 1000)) from None
        finally:
            _end(child)
        return Outcome(exit_code, *(path.read_text("utf-8", errors="replace") for path in streams[1:]))

    def failure(self, what: str) -> FamiliarError:
        return FamiliarError(f"`{self.named or self.client.program}` {what}")

    def failed(self, reason: object) -> FamiliarError:
        """For an error that the client reported, in its own words."""
        return self.failure(_("failed: %s") % str(reason)[:LONGEST_COMPLAINT])

    def no_answer(self, outcome: Outcome) -> FamiliarError:
        complaint = outcome.stderr.strip().rpartition("\n")[2][:LONGEST_COMPLAINT]
        return self.failure(_("exited with %d and no answer.") % outcome.exit_code + f" {complaint}")

    def parse(self, reply: str) -> Any:
        """The JSON object in a reply, which a model may have put in a fence or after a sentence."""
        answer = json_in(reply[reply.find("{") : reply.rfind("}") + 1])
        if answer is None:
            raise self.failure(_("gave no structured answer."))
        return answer


def search_path(*more: Path) -> str:
    folders = [os.environ.get("PATH", os.defpath), *map(os.path.expanduser, USUAL_FOLDERS), *map(str, more)]
    return os.pathsep.join(folders)


def asking_for_json(instructions: str, schema: Payload) -> str:
    """For a client that cannot be given a schema."""
    demand = "Answer with one JSON object that fits this schema, and nothing else:"
    return f"{instructions}\n\n{demand}\n{json.dumps(schema)}"


def copy_env_file(own_folder: Path, target: Path) -> None:
    """Give a client the person's own `.env`, or an empty one.

    It takes the first that it finds above its working folder, and anyone can put one in /tmp.
    """
    found = next(filter(Path.is_file, [own_folder / ".env", own_folder.parent / ".env"]), None)
    (target / ".env").write_bytes(found.read_bytes() if found else b"")


def json_lines(text: str) -> Sequence[Payload]:
    return [record for record in map(json_in, text.split("\n")) if isinstance(record, dict)]


def _end(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        end_descendants(child.pid)
        child.terminate()
        child.wait()


def _is_key(name: str) -> bool:
    return _PAY_PER_USE.fullmatch(name.upper()) is not None


def _env_file() -> Path:
    return Path(settings.DATA_DIR, ".env")
