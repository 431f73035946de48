"""The commands here are only parsed, never run."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.command_tables import TABLES, score_everyday, score_tables
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import matches
from cmdmemory.rules.usage import Reason, Risk
from config.shell import parse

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
npm config get //registry.example.com/:_authToken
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
terraform fmt -check=false
tsc --noEmit=false
tsc --noEmit false
prettier --check=false .
prettier --check --no-check .
git clean -d --dry-run=0
source setup.sh && pytest
NODE_OPTIONS=--require=./x npm test
UPDATE_SNAPSHOTS=1 npm test
PYTHONPATH=/tmp/x pytest
BASH_ENV=test make check
RAILS_ENV=production bin/rails test
DEBUG=1 git status
npm run test:update
npm run build:deploy
npm --script-shell=./x test
npm --prefix ../other test
pnpm --filter web publish
pnpm --filter web exec rm x
yarn workspace web add left-pad
turbo run test deploy
nx affected -t test --targets=deploy
npx -y vitest
npx pytest
npx playwright install
uv run --with left-pad pytest
uv run --env-file .env pytest
uv run python x.py
pytest -p plugin
pytest --debug src/app.py
pytest --junitxml=pom.xml
eslint .env
mypy secrets.json
cargo test --config target.runner=x
cargo clippy --fix
cargo +nightly install x
go build -o main.go
go test -coverprofile=go.mod
./gradlew publish
./gradlew :app:lintFix
./gradlew test -I init.gradle
mvn deploy
mvn clean
mvn test -Dmaven.repo.local=x
dotnet format
bazel test //a --run_under=x
cmake --build build --target install
make -f other.mk test
make test CC=./x
rubocop -a
tox -e release
kubectl -n prod delete pod web
kubectl --context prod get pods
docker compose -f ../x.yml ps
""".strip().splitlines()


EVERYDAY = TABLES / "everyday-commands.txt"


@pytest.mark.parametrize(
    "score", score_tables(TABLES) + score_everyday(EVERYDAY), ids=lambda score: score.name
)
def test_the_labelled_tables(score):
    assert score.total and score.passed, score.misses


@pytest.mark.parametrize(
    ("commands", "risk"),
    [(READ_ONLY, Risk.READ_ONLY), (PROJECT_CODE, Risk.PROJECT_CODE), (RISKY, Risk.RISKY)],
)
def test_each_risk(commands, risk):
    assert [command for command in commands if classify(command).risk is not risk] == []


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git status --short", ["Bash(git status *)"]),
        ("git  diff   --stat | tail", ["Bash(git diff --stat)"]),
        (
            "cd web && CI=1 npm test && docker ps",
            ["Bash(cd web && CI=1 npm test)", "Bash(cd web && docker ps)"],
        ),
        ("NODE_ENV=test npm run test:integration", ["Bash(NODE_ENV=test npm run test:integration)"]),
        ("cd . && timeout 60 make check", ["Bash(make check)"]),
        (". .venv/bin/activate && pytest", ["Bash(. .venv/bin/activate && pytest)"]),
        ("cat README.md", []),
        ("npm test && source .venv/bin/activate", []),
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


@pytest.mark.long
@settings(max_examples=700)
@given(st.sampled_from(READ_ONLY + PROJECT_CODE), st.sampled_from(RISKY), st.sampled_from(_JOINS))
def test_adding_anything_risky_is_risky(harmless, risky, join):
    verdict = classify(join.format(a=harmless, b=risky))
    assert (verdict.risk, verdict.permissions) == (Risk.RISKY, ())


@given(st.sampled_from(READ_ONLY + PROJECT_CODE), st.sampled_from(RISKY))
def test_no_rule_matches_a_risky_command(harmless, risky):
    assert not any(matches(permission.rule, risky) for permission in classify(harmless).permissions)


def _meaning(command):
    """The folder, the variables and the words, as a second parser reads them."""
    *moves, last = command.split(" && ")
    return moves, [word for word in shlex.split(last) if word not in {"timeout", "60", "5"}]


_SETTINGS = st.sampled_from(
    ["", "cd docs && ", "cd web && cd e2e && ", "CI=1 ", "NODE_ENV=test ", "timeout 60 "]
)
_ENDINGS = st.sampled_from(["", " -v", " --fix", " --check=false", " src", " ../x", " --output=x"])


@pytest.mark.long
@settings(max_examples=600)
@given(
    st.sampled_from([c for c in EVERYDAY.read_text().splitlines() + READ_ONLY if not set(c) & set("&|>")]),
    st.tuples(_SETTINGS, _ENDINGS),
    st.tuples(_SETTINGS, _ENDINGS),
)
def test_no_rule_allows_more_than_was_approved(command, one, another):
    approved, other = command.join(one), command.join(another)
    for permission in classify(approved).permissions:
        if permission.any_arguments:
            assert not matches(permission.rule, other) or classify(other).risk is Risk.READ_ONLY
        else:
            assert _meaning(permission.command) == _meaning(approved)
            assert not matches(permission.rule, other) or _meaning(other) == _meaning(approved)


_PIECES = [*"'\"\\ \t\n;&|<>()$`#{}*=-é", "git status", "ls", "rm", "x", "2>&1", "/dev/null", "\u00a0"]


@pytest.mark.long
@settings(max_examples=1500)
@given(st.lists(st.sampled_from(_PIECES), max_size=10).map("".join))
def test_a_single_step_has_the_words_that_another_parser_finds(text):
    classify(text)
    steps = parse(f"echo {text}").steps
    if len(steps) == 1 and not set(text) & set(";&|<>#\n$`"):
        assert steps[0].argv == shlex.split(f"echo {text}")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("ls" + " && ls" * 200, Reason.TOO_LARGE),
        ("(" * 1900 + "ls" + ")" * 1900, Reason.SYNTAX),
        ("ls " + "a" * 100_000, Reason.TOO_LARGE),
    ],
    ids=["many steps", "deep", "long"],
)
def test_past_the_limits_nothing_is_harmless(command, reason):
    assert classify(command).reason is reason


@pytest.mark.parametrize(
    "start", ["pip show", "kubectl get", "docker logs", "brew info", "make", "gradle", "sed", "awk"]
)
def test_a_long_near_miss_does_not_stall_the_hook(start):
    assert classify(f"{start} {'a' * 500}!").risk is Risk.RISKY
    for task in ("test-lint ", "testTest "):
        assert classify(f"{start} {task * 100}!").risk is Risk.RISKY


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("cd docs && make check && cd /work/shop && make test", ["cd docs && make check", "make test"]),
        ("cd docs; make check", ["cd docs && make check"]),
        (
            "source .venv/bin/activate && cd /work/shop && pytest",
            ["source .venv/bin/activate && cd /work/shop && pytest"],
        ),
        ("cd /work/shop && source .venv/bin/activate && pytest", ["source .venv/bin/activate && pytest"]),
        ("time cd docs && make check", []),
        ("cd docs || make check", []),
        ("cd docs | make check", []),
        ("true || cd docs && make check", []),
        ("source .venv/bin/activate || pytest", []),
    ],
)
def test_a_rule_names_the_folder_that_its_step_really_ran_in(command, rules):
    assert [found.command for found in classify(command, "/work/shop").permissions] == rules
