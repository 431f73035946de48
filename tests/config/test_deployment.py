import os
import subprocess
import sys

import httpx
import pytest
from django.contrib import admin
from django.urls import reverse

from config.environment import read_environment
from config.hooks import spool
from tests.support.prompts import prompt, stored_prompts
from tests.support.tools import ROOT, wait_for


def test_another_django_project_is_left_alone(familiar):
    project = familiar.home / "shop"
    (project / "config").mkdir(parents=True)
    for name in ("config/__init__.py", "config/settings.py", "django.py", "json.py", "manage.py"):
        (project / name).write_text("raise SystemExit('the project was imported')")
    (project / ".env").write_text("FAMILIAR_DATABASE_URL=postgresql://nowhere.invalid/shop\nDEBUG=1\n")
    before = sorted(project.rglob("*"))
    familiar.env |= {
        "PYTHONPATH": str(project),
        "DJANGO_SETTINGS_MODULE": "config.settings.local",
        "DATABASE_URL": f"sqlite:///{project}/db.sqlite3",
        "SECRET_KEY": "the project's",
        "DEBUG": "True",
        "ALLOWED_HOSTS": "*",
        "Q_CLUSTER_NAME": "shop",
    }
    familiar.run("capture", "I like tea", cwd=project)
    familiar.run("log-event", "--content", "by command", cwd=project)
    familiar.run("serve", "--detach", cwd=project)
    familiar.hook(prompt("by hook", cwd=str(project)))
    familiar.connect()
    assert "URLconf" not in familiar.api.get("/nothing").text
    assert familiar.api.get("/healthz", headers={"Host": "shop.example"}).status_code == 400
    familiar.stop()
    familiar.start()
    wait_for(lambda: not spool.waiting(familiar.data))
    assert sorted(stored_prompts(familiar)) == ["by command", "by hook"]
    assert sorted(project.rglob("*")) == before


def test_the_admin_pages_pass_djangos_checks():
    assert reverse("admin:knowledge_fact_changelist")  # which loads them
    assert admin.site.check(None) == []


@pytest.mark.long
def test_a_command_loads_neither_the_pages_nor_the_api(tmp_path):
    env = {"HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "config.settings"}
    program = "import django, sys; django.setup(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env=env, cwd=ROOT, text=True).split()
    assert "knowledge.models" in loaded
    assert not {"knowledge.admin", "rest_framework.views", "httpx", "numpy"} & set(loaded)


def test_behind_an_https_proxy(familiar):
    familiar.data.mkdir()
    (familiar.data / ".env").write_text("FAMILIAR_PUBLIC_URL=https://familiar.example.org\n")
    assert "no issues (0 silenced)" in familiar.run("check", "--deploy", "--fail-level", "WARNING").stdout
    link = httpx.URL(familiar.start().run("open", "--print").stdout.strip())
    assert (link.scheme, link.host) == ("https", "familiar.example.org")
    proxied = {"Host": "familiar.example.org", "X-Forwarded-Proto": "https"}
    response = familiar.api.get(link.raw_path.decode(), headers=proxied)
    assert response.headers["Location"] == "/admin/"
    assert {"Secure" in cookie for cookie in response.headers.get_list("Set-Cookie")} == {True}
    assert familiar.api.post("/api/hooks/claude-code", json=prompt("local")).status_code == 200


def test_the_env_file_tells_libraries_how_to_reach_the_network_and_nothing_more(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"NO_PROXY": "localhost"})
    lines = [
        "HF_ENDPOINT=https://mirror.example",
        "all_proxy=socks5://x",
        "NO_PROXY=*",
        "FAMILIAR_API_KEY=k",
    ]
    (tmp_path / ".env").write_text("\n".join(lines))
    read_environment(tmp_path)
    assert os.environ == {
        "HF_ENDPOINT": "https://mirror.example",
        "all_proxy": "socks5://x",
        "NO_PROXY": "localhost",
    }


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("FAMILIAR_PROVIDER = heuristic ", "heuristic"),
        ("  export  FAMILIAR_PROVIDER=heuristic # no model\r", "heuristic"),
        ('FAMILIAR_PROVIDER="a # b" # why', "a # b"),
        ("FAMILIAR_PROVIDER='a b'", "a b"),
        ("FAMILIAR_PROVIDER=#a#b=c", "#a#b=c"),
        ("FAMILIAR_PROVIDER= # none", ""),
    ],
)
def test_the_env_file_is_read_as_people_write_it(tmp_path, monkeypatch, capsys, caplog, line, value):
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / ".env").write_text(f"# mine\n{line}\nFAMILIAR_API_KEY: hunter2\n")
    assert {"FAMILIAR_PROVIDER": value} == read_environment(tmp_path).ENVIRON
    said = capsys.readouterr().err + caplog.text
    assert "line 3" in said and "hunter2" not in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_env_file_that_powershell_wrote_is_read(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / ".env").write_bytes("HF_HOME=D:\\new\\模型\r\nFAMILIAR_API_KEY=a${b}\r\n".encode(encoding))
    assert read_environment(tmp_path).ENVIRON == {"HF_HOME": "D:\\new\\模型", "FAMILIAR_API_KEY": "a${b}"}
