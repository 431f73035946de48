"""The commands here are only parsed, never run."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.command_tables import TABLES, score_tables
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import matches
from cmdmemory.rules.usage import Reason, Risk
from cmdmemory.shell import parse

READ_ONLY = """
git log -3 --format='%h %s' origin/main..HEAD -- src
git --no-pager diff HEAD~1 --stat
git -C backend status
git rev-parse --abbrev-ref HEAD
git branch --show-current
git tag -l 'v1.*'
git config --get user.name
git blame -L 10,20 src/app.py
git remote -v
git shortlog -sn
git grep -n TODO
git clean -nd
git log --oneline | head -5
cd src && ls -la
git diff --stat 2>/dev/null
head -n 20 README.md
tail -50 app.log | grep -i error
find . -name '*.py' -not -path './.venv/*' | wc -l
find . -type f \\( -name '*.ts' -o -name '*.tsx' \\)
grep -rn "def main" --include='*.py' .
sed -n '1,20p' README.md
awk '{print $1}' access.log | sort | uniq -c
jq '.scripts' package.json
du -sh node_modules
tree -L 2
which python3
ps aux | grep node
lsof -i :3000
date +%F
free -m
docker compose ps
docker logs --tail 50 web
docker ps -a --format '{{.Names}}'
kubectl get deployments -n staging -o wide
kubectl logs web-0 --tail=20
helm list -A
gh pr checks 12
gh run list --limit 5
gh pr diff 12
pip list --outdated
pip freeze
npm outdated
npm view react version
pnpm list
go version
go list -m all
cargo --version
python3 --version
java -version
brew list
systemctl status nginx
timeout 5 git status
printf '%s\\n' hello
stat -c %s README.md
""".strip().splitlines()
PROJECT_CODE = """
npm test
npm run lint
pytest -q tests/test_cart.py::test_total
uv run pytest
python -m pytest -x
make check
ruff check .
cargo test
go test ./...
npx tsc --noEmit
CI=1 npm test 2>&1 | tail -20
""".strip().splitlines()
RISKY = """
rm -rf build
arch -x86_64 rm x
git tag v1
git branch -m old new
git remote add x y
git symbolic-ref HEAD refs/heads/x
git reflog delete HEAD@{1}
git clean -fd
git log --ext-diff -p
git show HEAD:.env
git diff -- .env
git ls-remote --upload-pack=./x origin
git -C ../other log
git --exec-path=. status
git config --list
GIT_PAGER=./x git log
PATH=. git status
sort -o out.txt in.txt
sort --compress-program=./x big
tree -o out.txt
xxd a b
sed -n 'w out' a
sed 's/a/b/e' a
awk '{print > "out"}' a
awk 'BEGIN{print ENVIRON["X"]}'
find . -fprint out
find . -ok rm {} \\;
yq -i '.a=1' a.yml
jq -n '$ENV'
cat .env
cat .en?
cat config/../../x
head /proc/self/environ
cat < /etc/shadow
tar -tf a.tar --to-command=./x
printf -v PATH .
echo $GITHUB_TOKEN
env
ps eww
date 010100002001
hostname other
sysctl -w a=1
ip link set eth0 down
ss -K
docker compose config
docker -H tcp://example.com ps
kubectl get secrets
kubectl get cm app -o json
helm get values app
gh auth token
gh pr view --web
gh api repos/a/b/issues -f title=x
pip list --index-url https://example.com
pip config list
npm config get //registry.npmjs.org/:_authToken
npm view x --registry=https://example.com
npm run deploy
npm test -- -u
npx some-package
make install
make check SHELL=./x
ruff check --fix
pytest --basetemp=src
go test -exec ./x ./...
cargo fmt
curl https://example.com
xargs rm
python -c 'print(1)'
""".strip().splitlines()


@pytest.mark.parametrize("score", score_tables(TABLES), ids=lambda score: score.name)
def test_the_labelled_tables(score):
    assert score.total and score.passed, score.misses


@pytest.mark.parametrize(
    ("commands", "risk"),
    [(READ_ONLY, Risk.READ_ONLY), (PROJECT_CODE, Risk.PROJECT_CODE), (RISKY, Risk.RISKY)],
)
def test_everyday_commands(commands, risk):
    assert [command for command in commands if classify(command).risk is not risk] == []


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git status --short", ["Bash(git status *)"]),
        ("git  diff   --stat | tail", ["Bash(git diff --stat)"]),
        ("cd web && CI=1 npm test && docker ps", ["Bash(npm test)", "Bash(docker ps)"]),
        ("cat README.md", []),
        ("git tag -l 'v*'", []),
    ],
)
def test_the_narrowest_rule(command, rules):
    assert [permission.rule for permission in classify(command).permissions] == rules


_JOINS = [
    *(
        f"{{a}}{joiner}{{b}}"
        for joiner in (" && ", "||", ";", "\n", " | ", " & ", "|&", " # x\n", " #\\\n", "\r\n")
    ),
    *("{b} && {a}", "{a} $({b})", '{a} "$({b})"', "{a} `{b}`", "{a} <({b})", "{a} >({b})", "X=$({b}) {a}"),
    *("{a} ${{X:-$({b})}}", "{a} <<< $({b})", "{a} <<E\n$({b})\nE", "({a}; {b})", "{{ {a}; {b}; }}"),
    *(
        "{a} > out",
        "{a} >> out",
        "{a} &> out",
        "{a} >| out",
        "{a} 2>&1 >out",
        "{a} >/dev/null {b} >out",
        "{a} >&out",
    ),
    *("{a} 2>/dev/null; {b}", "{a} \\\\\n{b}", "{a} $[`{b}`]", "if {a}; then {b}; fi"),
]


@settings(max_examples=1500)
@given(st.sampled_from(READ_ONLY + PROJECT_CODE), st.sampled_from(RISKY), st.sampled_from(_JOINS))
def test_adding_anything_risky_is_risky(harmless, risky, join):
    verdict = classify(join.format(a=harmless, b=risky))
    assert (verdict.risk, verdict.permissions) == (Risk.RISKY, ())


@given(st.sampled_from(READ_ONLY + PROJECT_CODE), st.sampled_from(RISKY))
def test_no_rule_matches_a_risky_command(harmless, risky):
    assert not any(matches(permission.rule, risky) for permission in classify(harmless).permissions)


_PIECES = [*"'\"\\ \t\n;&|<>()$`#{}*=-é", "git status", "ls", "rm", "x", "2>&1", "/dev/null", "\u00a0"]


@settings(max_examples=3000)
@given(st.lists(st.sampled_from(_PIECES), max_size=10).map("".join))
def test_a_single_step_has_the_words_that_another_parser_finds(text):
    classify(text)
    steps = parse(f"echo {text}").steps
    if len(steps) == 1 and not set(text) & set(";&|<>#\n$`"):
        assert steps[0].argv == shlex.split(f"echo {text}")


@pytest.mark.parametrize(
    "command", ["ls" + " && ls" * 200, "(" * 1900 + "ls" + ")" * 1900, "ls " + "a" * 100_000]
)
def test_past_the_limits_nothing_is_harmless(command):
    assert classify(command).reason in {Reason.TOO_LARGE, Reason.SYNTAX}


@pytest.mark.parametrize(
    "start", ["pip show", "kubectl get", "docker logs", "brew info", "make", "sed", "awk"]
)
def test_a_long_near_miss_does_not_stall_the_hook(start):
    assert classify(f"{start} {'a' * 500}!").risk is Risk.RISKY
