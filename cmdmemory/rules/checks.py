"""Tests, linters and type checkers. They run the project's code, but are not meant to change anything.

Builds, formatters and `--fix` write files, and so stay risky.
"""

from functools import partial

from cmdmemory.rules.usage import ANY, Risk, Usage

_check = partial(Usage, risk=Risk.PROJECT_CODE)

_TASK = (
    r"(?:tests?|check|lint|typecheck|type-check|types|vet|verify|spec)"
    r"(?:[:_-](?:all|unit|integration|e2e|ci|types?|js|ts|py|css|fast|quick|cov|coverage|check|run))*"
    r"|(?:format|fmt|prettier)[:_-]check"
)
_TEST_FILES = r"(?: [\w./-]+)*"
_JS_TEST = """-t= -i --run --ci --silent --verbose --coverage --bail --runInBand --passWithNoTests
    --no-coverage --watch=false --watchAll=false --testNamePattern= --testPathPattern=
    --reporter=dot|verbose|spec --grep="""
_CARGO = """-p= -q -v --package= --workspace --all --all-targets --all-features --no-default-features
    --features= --lib --bins --tests --test= --doc --release --locked --offline --quiet --verbose"""

CHECKS = [
    _check("npm test, npm t, pnpm test, yarn test, bun test, jest, vitest run, mocha", _JS_TEST, ANY),
    _check("node --test, deno test, playwright test", operands=ANY),
    _check("npm run, pnpm run, yarn run, bun run, pnpm, yarn", f"{_JS_TEST} -s", f"(?:{_TASK}){_TEST_FILES}"),
    _check("make, just, task, rake, composer", r"-s -k -j=\d+ -C=", f"(?:(?:{_TASK})(?: |$))+"),
    _check(
        "pytest, py.test",
        """-q -v -x -s -l -k= -m= -n= -r= --quiet --verbose --exitfirst --lf --ff --last-failed
        --maxfail= --tb= --durations= --co --collect-only --no-header --color= --cov
        --cov-report=term(?:-missing)? --no-cov --disable-warnings --ignore= --deselect= --timeout=
        --version""",
        ANY,
    ),
    _check("unittest", "-v -q -f -b -k= -s= -p=", ANY),
    _check("python manage.py test, python3 manage.py test", "-v= -k= --keepdb --parallel --failfast", ANY),
    _check("python manage.py check, python3 manage.py check", "--deploy"),
    _check("ruff check", "-q --quiet --select= --ignore= --statistics --diff --no-fix --output-format=", ANY),
    _check(
        "ruff format, black, isort",
        "-q --check --check-only --diff",
        ANY,
        needs="--check --check-only --diff",
    ),
    _check("mypy, pyright", "-p= --strict --ignore-missing-imports --pretty --show-error-codes", ANY),
    _check(
        "flake8, pylint", "-E --select= --ignore= --disable= --max-line-length= --count --statistics", ANY
    ),
    _check("eslint, stylelint, biome check, biome lint", "--ext= --quiet --max-warnings=", ANY),
    _check("prettier", "-c -l --check --list-different", ANY, needs="-c -l --check --list-different"),
    _check("tsc, vue-tsc", "--noEmit -p= --project= --pretty --strict --skipLibCheck", needs="--noEmit"),
    _check(
        "cargo test, cargo nextest run", f"{_CARGO} --no-fail-fast --nocapture --test-threads=", r"[\w: ]*"
    ),
    _check("cargo check, cargo clippy", f"{_CARGO} -D= -W= -A= --no-deps"),
    _check("cargo fmt", "--all --check", needs="--check"),
    _check("go test", "-v -race -short -cover -failfast -json -run= -count= -timeout= -tags=", ANY),
    _check("go vet, golangci-lint run, staticcheck, shellcheck, rubocop, rspec, phpunit", operands=ANY),
    _check("mvn, ./mvnw", "-q -B", "test"),
    _check("gradle, ./gradlew", "-q --info --tests=", "test|check"),
    _check("dotnet test", "--no-build --no-restore --filter=", ANY),
    _check("mix test, swift test, flutter test, flutter analyze, dart test, rails test", operands=ANY),
    _check("ctest", "--output-on-failure -R= -j= --test-dir="),
]
