"""Each way of installing, in a new virtual environment outside the checkout."""

import os
import re
import subprocess
import sys

import httpx
import pytest

from tests.support.tools import ROOT

pytestmark = pytest.mark.install


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


def wheel(folder):
    run(sys.executable, "-m", "uv", "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installation_serves_the_admin_and_does_all_three_jobs(source, tmp_path, familiar):
    venv = tmp_path / "虚拟 env"
    run(sys.executable, "-m", "uv", "venv", "--python", sys.executable, venv)
    run(
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--python",
        venv,
        source(tmp_path / "dist"),
        cwd=tmp_path,
    )
    familiar.argv = [str(venv / "bin" / "familiar")]
    assert familiar.run("--version").stdout.startswith("familiar 0.")

    link = familiar.start().run("open", "--print").stdout.strip()
    with httpx.Client(
        follow_redirects=True, trust_env=False, headers={"Accept-Language": "zh-CN"}
    ) as browser:
        home = browser.get(link).text
        assets = re.findall(r'"(/static/[^"]+)"', home)
        assert "/static/familiar/site.css" in assets and "知识" in home
        assert {browser.get(familiar.url + asset).status_code for asset in assets} == {200}

    program = {"FAMILIAR_TEST_PROGRAM": familiar.argv[0]}
    run(sys.executable, "-m", "pytest", "-q", "tests/test_end_to_end.py", cwd=ROOT, env=os.environ | program)
