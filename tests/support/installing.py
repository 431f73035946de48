"""Installing in this process, into a home folder of the test's own."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from config.install import installer
from config.install.edits import Setup
from config.install.link import Link
from tests.support.tools import home_variables


class Home:
    def __init__(self, path):
        self.path, self.data = path, path / ".familiar"
        self.project = path / "项目 one"
        self.data.mkdir(parents=True)
        self.project.mkdir()

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2) + "\n"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, name):
        return json.loads((self.path / name).read_bytes())

    def snapshot(self):
        """Every file and folder outside the data folder."""
        paths = [path for path in self.path.rglob("*") if not path.is_relative_to(self.data)]
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def install(self, client="claude-code", project=None, allow_tools=False, **options):
        return installer.install(client=client, setup=Setup(Link(self.data), project, allow_tools), **options)

    def uninstall(self, client="claude-code", **options):
        return installer.uninstall(client=client, **options)

    def command(self, *arguments):
        output = StringIO()
        call_command(*map(str, arguments), stdout=output)
        return output.getvalue()


@pytest.fixture
def home(tmp_path, monkeypatch, settings):
    """With nothing on the PATH but `home.path / "bin"`, so that no real service manager can be reached."""
    made = Home(tmp_path / "it's a 家")
    settings.DATA_DIR = made.data
    for name, value in home_variables(made.path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", str(made.path / "bin"))
    return made
