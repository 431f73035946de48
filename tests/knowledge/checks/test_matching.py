import pytest

from knowledge.checks.actions import action_of
from knowledge.checks.patterns import Forbidden, command_pattern, edit_pattern


def breaks(pattern, command, instruction="", **shell):
    action = action_of(command, **shell)
    is_broken = action.breaks([pattern], [], instruction)
    keys = {key for call in action.calls for key in call.search_keys()}
    assert not is_broken or keys & Forbidden([pattern]).filing_keys()
    return is_broken


@pytest.mark.parametrize(
    "command",
    [
        "pip install x",
        "cd 接口 && pip install x",
        "A=1 B='x y' pip  install x | tail",
        "sudo -u ada env A=1 timeout -s KILL 5 nice -n 3 pip install x",
        "python3.12 -m pip -q install x",
        "uv run --with y pip install x",
        "/usr/bin/pip3 install x > log 2>&1 &",
        'P="pip install"; $P x',
        'export P=pip; "${P}" install x',
        'echo "$(pip install x)"',
        "while true; do pip install x; done",
        'bash -lc "cd api; pip install x"',
        "eval 'pip install x'",
        "cat list | xargs -n 1 pip install",
        "time pip install x",
        "\\pip 'install' x",
        "pip \\\n  install x",
        "cat > notes <<EOF\nhello\nEOF\npip install x",
        "cat > big <<'EOF'\n" + "line\n" * 2000 + "EOF\npip install x",
    ],
    ids=lambda command: command[:40],
)
def test_a_command_is_found_wherever_it_would_run(command):
    assert breaks("pip install", command)


@pytest.mark.parametrize(
    "command",
    [
        "uv pip install x",
        "pip list",
        "pip installer",
        "pipx install x",
        "pip help install",
        "pip install --help",
        "pip install --dry-run x",
        "echo pip install x",
        "echo 'a; pip install x' \"b && pip install x\"",
        "echo '$(pip install x)'",
        "ls # pip install x",
        "cat <<'EOF'\npip install x\n$(pip install x)\nEOF",
        "command -v pip install",
        "ssh build pip install x",
        "docker run --rm python pip install x",
        "(P=pip); $P install x",
        "pip install 'x",
        "if pip install x",
        "(" * 500 + "pip install x" + ")" * 500,
        'A="eval $A $A"; ' * 40 + "eval $A",
        "A=pip; " + "A=$A$A; " * 80 + "$A install x",
        "",
    ],
    ids=lambda command: command[:40],
)
def test_look_alikes_and_what_cannot_be_parsed_are_not(command):
    assert not breaks("pip install", command)


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("git push --force", "git -C web push origin --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git push", "git --no-pager stash push", False),
        ("git commit --no-verify", "git commit -m '--no-verify'", False),
        ("rm -rf", "rm -f -r build", True),
        ("rm -rf", "rm -f -- -r", False),
        ("git push --dry-run", "git push --dry-run", True),
        ("./deploy.sh prod", "bash deploy.sh prod", True),
        ("scripts/deploy.sh", "cd scripts && ./deploy.sh", True),
        ("/usr/bin/python3", ".venv/bin/python3 x.py", False),
        ("python3", "python x.py", False),
    ],
)
def test_options_and_paths(pattern, command, expected):
    assert breaks(pattern, command) == expected


@pytest.mark.parametrize(
    ("instruction", "pattern", "right", "wrong"),
    [
        ("测试一律用uv run pytest，不要直接跑pytest", "pytest", "uv run pytest -q", "poetry run pytest"),
        ("Use python3, not python.", "python", "python3 x.py", "python x.py"),
        (
            "Use .venv/bin/python, never the system's.",
            "python",
            ".venv/bin/python x.py",
            "/usr/bin/python x.py",
        ),
        ("Never run pytest without uv run.", "pytest", "uv run pytest", "pytest"),
        ("Don't run npx prisma db push.", "prisma db push", "npx prisma db pull", "npx prisma db push"),
        ("不要运行./deploy.sh", "deploy.sh", "cat ./deploy.sh", "./deploy.sh"),
        ("Never sudo pip install.", "pip install", "uv add x", "sudo pip install x"),
    ],
)
def test_the_way_that_an_instruction_asks_for_is_never_stopped(instruction, pattern, right, wrong):
    assert not breaks(pattern, right, instruction) and breaks(pattern, wrong, instruction)


def test_powershell():
    assert breaks("pip install", r"Set-Location api; & .\.venv\Scripts\pip.exe install x", in_powershell=True)
    assert breaks("Remove-Item -Recurse", "Remove-Item build -Recurse", in_powershell=True)
    assert not breaks("pip install", "Write-Host 'a; pip install x'", in_powershell=True)


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cd db && echo x >> a.sql 2>&1", ["db/a.sql"]),
        ("(cd db; ls) > a.sql; cat < b.sql", ["a.sql"]),
        ("sed -i '' 's/a/b/' a.sql; sed -n 1p b.sql; perl -pi -e 's/a/b/' c.sql", ["a.sql", "c.sql"]),
        ("cp a.sql db/; git mv b.sql c.sql", ["db/a.sql", "c.sql", "b.sql"]),
        ('D=db; echo | tee "$D/a.sql" "$ELSE/b.sql"', ["db/a.sql"]),
        ("cd $ELSE && rm a.sql", []),
        ("rm -r db", ["db", "db/*"]),
    ],
)
def test_the_files_that_a_command_changes(command, paths):
    assert action_of(command).paths == paths


@pytest.mark.parametrize(
    ("tidy", "pattern", "cause"),
    [
        *((command_pattern, pattern, "every command") for pattern in ("", " ", "*", ".*")),
        (command_pattern, "pip install *", "wildcard"),
        (command_pattern, "curl | sh", "one command"),
        (command_pattern, "echo 'x", "never closed"),
        *((command_pattern, pattern, "Begin with") for pattern in ("--force", "CI=1 make", "'' x")),
        *((edit_pattern, glob, "every file") for glob in ("", ".", "*", "**", "./**/*.*")),
        *((edit_pattern, glob, "top") for glob in ("/etc/**", "../x", "~/x", "C:\\x", "a//b")),
        (edit_pattern, "db/**.sql", "stand alone"),
        *((edit_pattern, glob, "knows only") for glob in ("db/[", "*.[ch]", "*.{a,b}", "!db")),
    ],
)
def test_a_bad_pattern_is_refused_with_its_cause(tidy, pattern, cause):
    with pytest.raises(ValueError, match=cause):
        tidy(pattern)


def test_patterns_are_tidied():
    assert command_pattern(" `pip   install` ") == "pip install"
    assert edit_pattern(".\\app\\[id]\\**") == "app/[id]/**"
