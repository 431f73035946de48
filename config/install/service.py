"""The login service: a systemd user unit, a launchd agent, or a task of Windows' Task Scheduler."""

import os
import plistlib
import subprocess
import sys
from getpass import getuser
from pathlib import Path
from xml.sax.saxutils import escape

from config.install.edits import Client, Edit, Setup, on_macos, on_windows, own_file_edit, settings_folder
from config.server.control import stop_server
from config.server.discovery import clean_environment, command_line, familiar_argv
from config.settings_files import read_text

UNIT = "familiar.service"
LABEL = "local.familiar"
MARK = "Written by `familiar install service`"
# Where things are, and nothing that could be a secret.
VARIABLES = (
    *("PATH", "LANG", "TZ", "HF_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "QWEN_HOME"),
)

CONSOLE_ENCODING = "oem" if sys.platform == "win32" else "utf-8"
# With no time limit, also on battery, and at the priority of any other program.
TASK = """\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{mark}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Author"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


class Service(Client):
    name, title = "service", "The login service"

    def edits(self, setup: Setup) -> list[Edit]:
        environment = {name: value for name, value in clean_environment().items() if name in VARIABLES}
        return [own_file_edit(service_file(), MARK, _definition(setup.link.folder, environment))]

    def advice(self, setup: Setup) -> list[str]:
        return [
            f"The service does not see your shell's variables. Put any it needs in {setup.link.folder}/.env."
        ]


def service_file() -> Path:
    if on_windows():
        return settings_folder() / "Familiar" / "task.xml"
    if on_macos():
        return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
    return settings_folder() / "systemd" / "user" / UNIT


def runs_this_installation(folder: Path) -> bool:
    written = (read_text(service_file()) or "").splitlines()
    return all(line in written or "<dict/>" in line for line in _definition(folder, {}).splitlines())


def _definition(folder: Path, environment: dict[str, str]) -> str:
    if on_windows():
        return scheduled_task(folder)
    return (launchd_agent if on_macos() else systemd_unit)(folder, environment)


def systemd_unit(folder: Path, environment: dict[str, str]) -> str:
    def command(*words: str) -> str:
        # Through env, because systemd refuses some characters in a program's own path.
        argv = ["/usr/bin/env", *familiar_argv(), *words, "--data", str(folder)]
        return " ".join(map(_quoted, argv)).replace("$", "$$")

    lines = [
        f"# {MARK}. To change it, use `systemctl --user edit {UNIT}`.",
        "[Unit]",
        "Description=Familiar",
        "",
        "[Service]",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
        f"ExecStartPre={command('stop')}",  # a hook may have started a server first
        f"ExecStart={command('serve', '--any-port')}",
        "KillMode=mixed",
        "Restart=on-failure",
        "RestartSec=10",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def launchd_agent(folder: Path, environment: dict[str, str]) -> str:
    agent = {
        "Label": LABEL,
        "Comment": MARK,
        "ProgramArguments": [*familiar_argv(), "serve", "--any-port", "--data", str(folder)],
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(folder / "logs" / "service.log"),
    }
    return plistlib.dumps(agent).decode()


def scheduled_task(folder: Path) -> str:
    """pythonw opens no window. The text is ASCII, which schtasks reads whatever the code page."""
    python, *script = familiar_argv()
    fields = {
        "mark": MARK,
        "user": "\\".join(filter(None, [os.environ.get("USERDOMAIN"), getuser()])),
        "program": python.replace("python.exe", "pythonw.exe"),
        "arguments": subprocess.list2cmdline(
            [*script, "serve", "--detach", "--any-port", "--data", str(folder)]
        ),
    }
    task = TASK.format_map({name: escape(value) for name, value in fields.items()})
    return task.encode("ascii", "xmlcharrefreplace").decode()


def _task_name() -> str:
    """The names of tasks are shared by all of a machine's users."""
    return f"Familiar for {getuser()}"


def start_service(*, folder: Path) -> str:
    """Start it now and at each login, and say how that went."""
    if on_windows():
        stop_server(folder)
        create = ["schtasks", "/Create", "/F", "/TN", _task_name(), "/XML", str(service_file())]
        steps = [create, ["schtasks", "/Run", "/TN", _task_name()]]
    elif on_macos():
        stop_service()
        stop_server(folder)
        steps = [["launchctl", "bootstrap", f"gui/{os.getuid()}", str(service_file())]]
    else:
        verbs = (["daemon-reload"], ["enable", UNIT], ["restart", UNIT])
        steps = [["systemctl", "--user", *verb] for verb in verbs]
    for step in steps:
        if failure := _run(step):
            by_hand = " && ".join(map(command_line, steps))
            return f"The service is written but not started ({failure}). From a login session, run: {by_hand}"
    return "Familiar now starts whenever you log in."


def stop_service() -> None:
    """A failure means that it was not running, or that nothing here could run it."""
    if on_windows():
        _run(["schtasks", "/Delete", "/F", "/TN", _task_name()])
    elif on_macos():
        _run(["launchctl", "bootout", f"gui/{os.getuid()}/{LABEL}"])
    else:
        _run(["systemctl", "--user", "disable", "--now", UNIT])


def _run(argv: list[str]) -> str:
    """Why the command failed, or nothing."""
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding=CONSOLE_ENCODING,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (" ".join(done.stderr.split()) or f"exit {done.returncode}") if done.returncode else ""


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%")
    return f'"{escaped}"'
