"""Tests, builds, linters and type checkers. They run the project's code, and write nothing but its output.

Formatters, `--fix`, installing and publishing stay risky. Each tool lists its short flags and those whose
value needs care; long flags are also accepted by their words (`usage.CHECK_WORDS`).
"""

from functools import partial

from cmdmemory.rules.usage import ANY, Risk, Usage

_check = partial(Usage, risk=Risk.PROJECT_CODE)
_nx = partial(_check, refuses="--target --targets")

_CHANGES = (
    r"(?i:deploy|publish|release$|fix(?!ture)|updat|writ|install|reset|drop|migrat|seed|upload|push|apply"
    r"|record|bless|accept|approve|delete|destroy|prune|live|remote|ship|commit|\band\b)"
)
_PART = r"[A-Za-z\d]+"
_TASK = (
    rf"(?![\w:-]*(?:{_CHANGES}|(?<!build.)prod))(?:"
    rf"(?:tests?|checks?|lint|typecheck|type-check|types|tsc|vet|verify|validate|spec|build|compile|e2e|unit"
    rf"|coverage|cover|bench|clippy|mypy|eslint|analy[sz]e|phpstan|rubocop)(?:[:_-]{_PART})*"
    rf"|{_PART}[:_-](?:tests?|check|lint|build|typecheck)|all|ci)"
)
_FILES = r"(?: [\w./:@-]+)*"
_TASKS = rf"(?>(?:{_TASK}|(?:V|VERBOSE|DEBUG|CI|TESTS?|PKG|FILE)=\w[\w./-]*)(?: |$))"
_GRADLE_TASK = (
    rf"(?!\S*(?:{_CHANGES}(?<!Release)|Format))(?:[\w-]*:)*(?>\w+(?:Test|Check)\b|build|classes|jar|bootJar"
    r"|(?:test|check|assemble|compile|lint|detekt|jacoco)\w*)"
)
_MAVEN_GOAL = r"(?:validate|compile|test-compile|test|package|verify|integration-test|\w+:check)"
# Where a build or a report may be written: never over a file of the project's own.
_OUTPUT = (
    r"/dev/null|(?:\./)?(?:bin|build[\w-]*|dist|out|target|tmp|coverage|reports?)(?:/\w[\w.-]*)*/?"
    r"|(?:c|cover|coverage|junit|report|results?|test-results)\.(?:out|xml|txt|html|json|info)"
)
_REPORTER = r"[a-z][a-z-]*"  # a path would load code, and `name:file` would write
_OWN_FILE = r"(?!.*\.\./)[\w.][\w./-]*"
_CONFIG = f"-c={_OWN_FILE} --config={_OWN_FILE}"  # only a file: some tools also take settings inline
_JS_TEST = f"""-t= -i -g= -s --run --ci --bail --runInBand --passWithNoTests --detectOpenHandles --forceExit
    --watch=false --watchAll=false --reporter={_REPORTER} --grep=.* --testNamePattern=.* --testPathPattern=.*
    --project= --max-warnings= --timeout= --maxWorkers= --ext= --noEmit --exit --headed {_CONFIG}"""
_PACKAGE = r"(?!.*\.\./)[@\w.*^!][\w./@*-]*"
WORKSPACES = f"""-r -s -ws --silent --recursive --parallel --stream --workspaces --if-present --workspace-root
    -F={_PACKAGE} --filter={_PACKAGE} --workspace= -C= --dir= --prefix= --cwd="""
_CARGO = """-p= -q -v -r -j= -F= --package= --features= --test= --bin= --example= --exclude= --target=
    --profile= --manifest-path= --message-format= --jobs="""
_GO = f"""-v -x -a -race -short -cover -failfast -json -benchmem -trimpath -run=.* -skip=.* -bench=.* -list=.*
    -count= -timeout= -tags= -p= -parallel= -cpu= -shuffle= -benchtime= -covermode= -coverpkg=
    -mod=readonly|vendor -coverprofile={_OUTPUT} -o={_OUTPUT}|(?:\\./)?[a-z][\\w-]*
    -ldflags=-[sw](?:\\s-[sw])?"""
_DOTNET = """-c= -v= -f= -r= -warnaserror --configuration= --verbosity= --framework= --filter=.* --nologo
    --no-restore --logger=(?:trx|console)(?:;verbosity=\\w+)? --collect=[\\w\\s]+"""
_PYTHONS = ("python", "python3")


def _django(command: str) -> str:
    return ",".join([*(f"{python} manage.py {command}" for python in _PYTHONS), f"./manage.py {command}"])


JAVASCRIPT = [
    _check(
        """npm test, npm t, pnpm test, yarn test, bun test, jest, vitest, mocha, ava, playwright test,
        node --test, deno test, deno check, deno lint""",
        f"{_JS_TEST} {WORKSPACES} -w= --allow-read --allow-env",
        r"(?!init\b).*",
    ),
    _check(
        "npm run, npm run-script, pnpm run, yarn run, bun run, pnpm, yarn, deno task, lerna run",
        f"{_JS_TEST} {WORKSPACES} -w= --scope=",
        f"{_TASK}{_FILES}",
    ),
    _check("turbo run, turbo", f"{WORKSPACES} --affected", f"{_TASKS}+"),
    _nx("nx", operands=rf"{_TASK}(?: [\w@/-]+)?|run [\w@/-]+:{_TASK}"),
    _nx(
        "nx affected, nx run-many", f"-t={_TASK} --target={_TASK} --base=", f"{_TASKS}*", needs="-t --target"
    ),
    _check("cypress run", "--spec= --browser=[a-z]+ --e2e"),
    _check(
        "eslint, stylelint, oxlint, biome check, biome lint, biome ci, next lint, ng lint, knip",
        f"--ext= -f={_REPORTER} {_CONFIG}",
        ANY,
    ),
    _check(
        "vite build, next build, astro build, astro check, ng build, ng test, svelte-check, webpack, "
        "nuxt build, nest build, tsup, prisma validate",
        f"--watch=false --mode= --browsers=\\w+ --configuration= {_CONFIG}",
    ),
    _check(
        "prettier, deno fmt", "-c -l --check --list-different", ANY, needs="-c -l --check --list-different"
    ),
    _check(
        "tsc, vue-tsc", "--noEmit -p= --project= --skipLibCheck", r"(?:\S+\.tsx?(?: |$))*", needs="--noEmit"
    ),
    _check("tsc, vue-tsc", "-b -p= --project= --skipLibCheck", r"(?:\.|\S*tsconfig\S*)?"),
]
PYTHON = [
    _check(
        "pytest, py.test",
        f"""-q -v -x -s -l -k=.* -m=.* -n= -r= -c= -W=\\w+(?:::\\w+)? -p=no:\\w+ --exitfirst --lf --ff
        --maxfail= --tb= --cov-report=term(?:-missing)?|xml|html|json|lcov --ignore= --deselect= --reuse-db
        --junitxml={_OUTPUT} --junit-xml={_OUTPUT} --version --showlocals --sw --co --cov-fail-under=
        --import-mode=\\w+""",
        ANY,
        refuses="--debug",
    ),
    _check("unittest", "-v -q -f -b -k= -s= -t= -p=.*", ANY),
    _check("coverage report", "-m --fail-under="),
    _check(_django("test"), r"-v= -k= --keepdb --noinput --settings=[\w.]*(?:test|dev|local)\w*", ANY),
    _check(_django("check"), "--deploy"),
    _check(_django("makemigrations"), "--check --dry-run", needs="--check --dry-run"),
    _check(
        "tox, tox run, nox",
        rf"-q -v -p -e=(?!.*{_CHANGES})(?:py|lint|type|test|mypy|flake|doc)[\w.,-]* -s={_TASK}",
        r"(?:auto)?|(?:[\w-]*/[\w./:-]*(?: |$))+",
        refuses="--tags",
    ),
    _check("hatch run, pdm run, pipenv run, poe, pixi run, invoke", operands=_TASK),
    _check("hatch test, hatch build, uv build, poetry build, python -m build, python3 -m build"),
    _check("ruff check", f"-q --diff --no-fix --output-format= {_CONFIG}", ANY),
    _check(
        "ruff format, black, isort",
        "-q --check --check-only --diff",
        ANY,
        needs="--check --check-only --diff",
    ),
    _check("mypy, pyright, basedpyright, ty check", "-p= -m= --config-file= --python-version=", ANY),
    _check(
        "flake8, pylint, pycodestyle, pydocstyle, bandit, yamllint",
        f"-E -r -q -l -j= --fail-under= --rcfile= {_CONFIG}",
        ANY,
    ),
    _check("compileall, py_compile", "-q", ANY),
    _check("mkdocs build"),
]
COMPILED = [
    _check(
        "cargo test, cargo t, cargo nextest run, cargo bench",
        f"{_CARGO} --nocapture --show-output",
        r"[\w: -]*",
    ),
    _check(
        "cargo build, cargo check, cargo doc, cargo llvm-cov, cargo audit, cargo deny check",
        _CARGO,
    ),
    _check("cargo clippy", f"{_CARGO} -D= -W= -A="),
    _check("cargo fmt", "-p= --check", needs="--check"),
    _check("go test, go build, go vet, gotestsum", _GO, ANY, refuses="--trace"),
    _check("golangci-lint run, staticcheck, govulncheck", "-v -E= -c= --new-from-rev=", ANY),
    _check(
        "mvn, ./mvnw",
        r"""-q -B -e -o -U -am -ntp -pl= -f= -T= -P=(?!.*(?:prod|release|deploy))[\w,-]+ --batch-mode
        -D=(?:(?:it\.)?test|groups|skip\w*|[\w.]+\.skip|[\w.]*failIfNo\w+)(?:=[\w.,#*]+)?|[\w.]+=test""",
        rf"(?:clean )?{_MAVEN_GOAL}(?: {_MAVEN_GOAL})*",
    ),
    _check(
        "gradle, ./gradlew",
        "-q -i -s -x= -p= --tests=.* --console=\\w+",
        rf"(?:clean )?{_GRADLE_TASK}(?: {_GRADLE_TASK})*",
    ),
    _check("sbt", operands=r"(?:(?:\w+/)?(?:test|compile|scalafmtCheck(?:All)?|testOnly [\w.*]+)(?: |$))+"),
    _check("dotnet test, dotnet build", _DOTNET, r"(?![^ ]*:)\S*"),
    _check("dotnet format", "--verify-no-changes --no-restore", ANY, needs="--verify-no-changes"),
    _check("swift test, swift build, swiftlint, swiftlint lint", "-c= -v --filter=.*", refuses="--format"),
    _check("flutter test, flutter analyze, flutter build, dart test, dart analyze", "-r= --no-pub", ANY),
    _check(
        "lein test, cabal test, cabal build, stack test, stack build, dune build, dune test",
        operands=r"[\w:@-]*",
    ),
    _check("zig build", operands="(?:test)?"),
    _check(
        "bazel test, bazel build, bazelisk test, bazelisk build",
        "--test_output=",
        r"[\w/:. -]+",
        shows_content=False,
    ),
    _check("ctest", "-V -R=.* -E=.* -L= -C= -j --output-on-failure --test-dir= --preset=", r"\d*"),
    _check("cmake --build", rf"-j -# --config=\w+ --target={_TASK} --preset=", r"\S*(?: \d+)?"),
    _check("cmake", rf"-S= -B={_OUTPUT} -G=Ninja -D=CMAKE_BUILD_TYPE=\w+", needs="-B"),
    _check("meson test, meson compile", "-v -C="),
    _check("make, gmake, ninja", r"-s -k -B -j -C=", rf"(?:\d+(?: |$))?{_TASKS}*(?:\d+)?"),
]
OTHERS = [
    _check("just, task, rake, composer, composer run, composer run-script, mise run", "-s", f"{_TASKS}+"),
    _check(
        "rspec, rails test, rails test:system, rails test:all, rails test:models",
        rf"-e=.* -t= -n=.* -v -b -f={_REPORTER}",
        ANY,
    ),
    _check(
        "rubocop, standardrb, brakeman, shellcheck, hadolint, actionlint, markdownlint, "
        "markdownlint-cli2, ansible-lint, buf lint, sqlfluff lint, cppcheck, clang-tidy, php -l, ruby -c",
        f"-q -P -D -S= {_CONFIG}",
        ANY,
    ),
    _check("shellcheck", "-x -e= -s=", ANY),
    _check(
        "phpunit, pest, php artisan test, phpstan, phpstan analyse, psalm, phpcs",
        "-c= --filter=.* --testdox",
        ANY,
    ),
    _check("pint, php-cs-fixer fix", "--test --dry-run --diff", ANY, needs="--test --dry-run"),
    _check("mix test, mix compile, mix credo, mix dialyzer", operands=ANY),
    _check("mix format", "--check-formatted", ANY, needs="--check-formatted"),
    _check("ruby -Itest, ruby -I test, ruby -Ilib -Itest", "-n=.* -v", r"test/\S+\.rb"),
    _check("dart format", "--output=none -o=none --set-exit-if-changed", ANY, needs="--output -o"),
    _check("clang-format", "-n --dry-run --Werror", ANY, needs="-n --dry-run"),
    _check(
        "xcodebuild",
        "-scheme= -workspace= -project= -configuration= -sdk= -destination=.* -quiet",
        "test|build",
    ),
    _check("terraform validate, tofu validate, tflint", "-no-color -json"),
    _check("helm lint", "-f= --values=", ANY),
]
CHECKS = [*JAVASCRIPT, *PYTHON, *COMPILED, *OTHERS]
