"""The uses of each tool that only read. To teach Familiar a tool, add a `Usage`."""

from functools import partial

from cmdmemory.rules.usage import ANY, ANY_FLAG, NAMES, ONE, Usage

# Asking a well-known tool for its version or its help. An unknown program may ignore the flag and run.

_TOOLS = """
    node npm npx pnpm yarn bun deno tsc python python3 pip pip3 pipx uv poetry pipenv pdm conda ruff mypy
    black ruby gem bundle perl php composer java javac mvn gradle dotnet swift rustc rustup cargo gcc g++
    cc clang clang++ ld make cmake ninja meson git gh glab docker docker-compose podman terraform ansible
    aws gcloud az psql pg_dump mysql sqlite3 redis-cli redis-server mongosh curl wget jq yq rg fd grep
    sed awk tar bash zsh brew eslint prettier elixir dart flutter protoc pandoc shellcheck nvcc just vim
    nvim
"""

VERSIONS = [
    Usage(",".join(f"{tool} {flag}" for tool in _TOOLS.split() for flag in ("--version", "--help"))),
    Usage(
        "node -v, npm -v, pnpm -v, yarn -v, bun -v, ruby -v, gem -v, perl -v, php -v, tsc -v, mvn -v, gcc -v"
    ),
    Usage(
        "docker -v, nginx -v, python -V, python3 -V, pip -V, rustc -V, rustc -vV, cargo -V, ssh -V, tmux -V"
    ),
    Usage("java -version, javac -version, kotlinc -version, ffmpeg -version, xcodebuild -version"),
    Usage("go version, git version, gh version, cargo version, zig version, openssl version, gcloud version"),
    Usage("terraform version, terraform -version, tofu version", "-json"),
]


# Plain readers of files and pipes. They get no rule: inside a project Claude Code does not ask for them.

_reader = partial(Usage, plain_reader=True)
_lister = partial(Usage, plain_reader=True, shows_content=False)

_SEARCH_TERM = r"(?is:(?!.*(?:passw|secret|api.?key|access.?key|private.?key|credential|_token|akia)).*)"
_SEARCH = f"""-i -n -l -c -v -w -x -o -q -s -F -P -H -a -e={_SEARCH_TERM} -A= -B= -C= -m=
    --regexp={_SEARCH_TERM} --ignore-case --line-number --count --files-with-matches
    --files-without-match --invert-match --word-regexp --only-matching --fixed-strings --quiet
    --with-filename --no-filename --context= --after-context= --before-context= --max-count= --color
    --line-buffered --null"""
_SED_LINE = r"(?:\d+|\$|/[^/\\\[\n]*/)"
_SED_PART = r"(?:[^/\\\[\n]|\\[^/\n])*"
_SED_SCRIPT = (
    rf"(?:(?:{_SED_LINE}(?:,(?:{_SED_LINE}|\+\d+))?)?(?:[pdq=]|s/{_SED_PART}/{_SED_PART}/[gip]*)(?:; ?|$))+"
)
# Fields, counters and `print`, with no call, pipe or redirection.
_AWK_PROGRAM = (
    r"""(?:/[\w .:^$-]*/|NR ?[<>=]=? ?\d+|&&| )*(?:\{ ?print(?:[ ,]|\$\d|\$?N[FR]\b|"[ :,-]*")*\})?"""
)
_JQ_FILTER = r"(?is:(?!.*(?:(?<![.\w])env\b|\$env|\$__|import|include|input_|passw|secret|token|key\b)).*)"

READERS = [
    _reader("cd", operands=r"[^-].*"),
    _lister("ls, stat, realpath, readlink, basename, dirname", ANY_FLAG, ANY),
    _lister("pwd, true, false, which, whereis, type, command -v, seq, sleep, tr", ANY_FLAG, ANY),
    _lister("echo", ANY_FLAG, ANY),
    _lister("printf", operands=ANY, pattern=r"(?:[^%\\]|%s|\\[nt])*"),  # `%n` would set a variable
    _lister("test", "-e -f -d -s -x -r -w -L -n -z", ANY),
    _lister("du", "-h -s -a -c -k -m -x -d= --max-depth= --summarize --human-readable --exclude=.*", ANY),
    _lister(
        "tree", "-a -d -f -h -i -s -C -F -L= -I=.* -P=.* --dirsfirst --gitignore --noreport --prune", ANY
    ),
    _lister(
        "find",
        """-name=.* -iname=.* -path=.* -ipath=.* -regex=.* -type= -maxdepth= -mindepth= -size=.* -mtime=
        -mmin= -newer= -user= -perm=[\\d/-]+ -empty -not -o -or -a -and -prune -print -print0 -ls
        -executable -depth""",
        r"(?![/~]).*",
    ),
    _lister(
        "fd, fdfind",
        """-H -I -i -s -g -F -a -p -e= -t= -d= -E=.* --hidden --no-ignore --glob --extension= --type=
        --max-depth= --exclude=.*""",
        ANY,
    ),
    _reader("cat, nl, tac, rev", "-n -b -s -A -E -T -v -e -t -ba --number", ANY),
    _reader("head, tail", "-# -n= -c= -q -v -f -F --lines= --bytes=", ANY),
    _reader("wc", "-l -w -c -m -L --lines --words --bytes --chars", ANY),
    _reader("file", "-b -i -L --brief --mime --mime-type", ANY),
    _reader("md5sum, sha1sum, sha256sum, sha512sum, shasum, cksum, md5", "-b -a=", ANY),
    _reader("diff, cmp, comm", "-# -u -r -q -s -w -b -B -i -y -N -c -U= --brief --unified --color", ANY),
    _reader("sort", "-n -r -u -h -f -V -b -g -s -k= -t=. --reverse --unique --numeric-sort", ANY),
    _reader("uniq", "-c -d -u -i --count", ONE),
    _reader("cut", "-d=. -f= -c= -b= -s --delimiter=. --fields=", ANY),
    _reader("column, paste", "-t -s -d=.", ANY),
    _reader("hexdump, od, strings", "-C -c -x -n=", ANY),
    _reader("xxd", "-l= -s= -c=", ONE),
    _reader("cloc, tokei", "--exclude-dir=.*", ANY),
    _reader("unzip -l, zipinfo, tar -tf, tar -tzf, tar -tvf, tar tf, tar tzf", operands=r"[^\s:]+"),
    _reader("sed", "-n -E -r", ANY, pattern=_SED_SCRIPT),
    _reader("awk", "-F=.", r"[^=]*", pattern=_AWK_PROGRAM),
    _reader("jq, yq", "-r -c -S -M -C -j --raw-output --compact-output --sort-keys", ANY, pattern=_JQ_FILTER),
    _reader(
        "grep, egrep, fgrep",
        f"{_SEARCH} -# -r -R -E -L -h -I --recursive --extended-regexp --include= --exclude=.* "
        "--exclude-dir=.*",
        ANY,
        pattern=_SEARCH_TERM,
    ),
    _reader(
        "rg",
        f"""{_SEARCH} -S -N -U -t= -T= -g= --smart-case --type= --type-not= --glob= --files --json
        --no-heading --heading --multiline --stats --vimgrep --column --sort= --max-depth=
        --count-matches --type-list""",
        ANY,
        pattern=_SEARCH_TERM,
    ),
]


# Looking at the machine.

SYSTEM = [
    Usage(
        "uname, whoami, id, groups, nproc, uptime, free, df",
        ANY_FLAG,
        ANY,
        shows_content=False,
        any_arguments=True,
    ),
    Usage("sw_vers, lsb_release, vm_stat, locale, tty, users, getconf, cal", ANY_FLAG, r"[\w ]*"),
    Usage("arch, lscpu, lsmem, lsusb, lspci, lsmod, who, w, mount, hostnamectl, timedatectl, ifconfig"),
    Usage("lsblk, findmnt", "-a -f -l -p -J -o= --output="),
    Usage("hostname", "-f -s -i -I -d --fqdn --short"),
    Usage("date", "-u -R -I -Iseconds -d= --utc --iso-8601 --rfc-3339= --rfc-email --date=", r"(?:\+.*)?"),
    # The BSD-style `e` and macOS's `-E` add each process's environment.
    Usage(
        "ps", "-e -f -A -a -x -l -w -H -u= -p= -C= -o=(?!.*env).* --sort= --forest --no-headers", "[auxwf]*"
    ),
    Usage("pgrep, pidof", "-f -l -a -x -n -c -u=", ANY),
    Usage("top", "-b -n= -l= -o=", needs="-b -l"),
    Usage("vmstat, iostat", "-s -x -h", r"[\d ]*"),
    Usage("lsof", "-i -n -P -t -iTCP -iUDP -p= -s= -i=.* -ti=.*", r"(?:(?i:tcp|udp)?:\d+)?"),
    Usage("ss, netstat", "-t -u -l -n -p -a -r -s -x -4 -6"),
    Usage("ip a, ip addr, ip address, ip addr show, ip route, ip route show, ip link, ip link show"),
    Usage("ulimit", "-a -n -u -s"),
    Usage("nvidia-smi", "-L -q --query-gpu= --format="),
    Usage("sysctl", "-n", r"(?:hw|machdep\.cpu|vm)\.[\w.]+"),
    Usage(
        """systemctl status, systemctl is-active, systemctl is-enabled, systemctl is-failed, systemctl
        list-units, systemctl list-timers, systemctl list-unit-files""",
        "-l --user --no-pager --all --failed --type= --state=",
        NAMES,
    ),
    Usage("printenv", operands="PATH|HOME|SHELL|USER|LANG|PWD|TERM|VIRTUAL_ENV|JAVA_HOME|GOPATH|NODE_ENV"),
    Usage("getent passwd, getent group", operands=r"[\w.-]+"),
    Usage("xcode-select -p, xcrun --show-sdk-path, diskutil list, launchctl list, adb devices, ollama list"),
    Usage("tmux ls, tmux list-sessions, pg_isready"),
]


# git. `--output`, `--ext-diff`, `--no-index`, `-O` and `--contents` are missing on purpose.

_DIFF = """-p -u -s -w -b -z -R -M -C -W -a -U=\\d+ -S= -G= --patch --no-patch --stat --numstat
    --shortstat --dirstat --summary --compact-summary --name-only --name-status --raw --cached --staged
    --check --quiet --exit-code --color --no-color --color-words --color-moved --word-diff --unified
    --diff-filter= --find-renames --find-copies --no-renames --ignore-all-space --ignore-space-change
    --ignore-blank-lines --ignore-cr-at-eol --ignore-space-at-eol --minimal --patience --histogram
    --relative --merge-base --no-ext-diff --no-prefix --function-context --submodule --ignore-submodules
    --full-index --abbrev --patch-with-stat"""
_LOG = f"""{_DIFF} -# -n= -i -E -F -g -m -L= --oneline --graph --decorate --no-decorate --all --branches
    --tags --remotes --max-count= --skip= --since= --after= --until= --before= --author= --committer=
    --grep= --invert-grep --all-match --regexp-ignore-case --pretty=.* --format=.* --date=
    --abbrev-commit --reverse --merges --no-merges --first-parent --follow --left-right --cherry-pick
    --cherry --topo-order --date-order --relative-date --simplify-by-decoration --ancestry-path
    --full-history --no-walk --not --parents --source --count --boundary"""
_REF_FILTERS = "--sort= --format=.* --contains --no-contains --merged --no-merged --points-at --column"
_BRANCH = f"{_REF_FILTERS} -a -r -v --all --remotes --verbose --show-current --list --color --no-color"
_LISTING = "--list --contains --no-contains --merged --no-merged --points-at"
_PUBLIC_SETTING = (
    r"user\.(?:name|email)|core\.(?:editor|autocrlf|hooks[pP]ath|filemode|ignorecase)|init\.default[bB]ranch"
    r"|pull\.(?:rebase|ff)|push\.default|remote\.\w+\.url|branch\.[\w/-]+\.(?:remote|merge)"
)

GIT = [
    Usage(
        "git status, git rev-parse, git ls-files, git merge-base",
        ANY_FLAG,
        ANY,
        shows_content=False,
        any_arguments=True,
    ),
    Usage("git diff, git diff-tree, git diff-index, git diff-files", f"{_DIFF} -r --no-commit-id", ANY),
    Usage("git log, git show, git whatchanged, git rev-list, git reflog show, git stash list", _LOG, ANY),
    Usage("git stash show, git range-diff", _DIFF, ANY),
    Usage("git reflog", _LOG, "(?:HEAD)?"),
    Usage("git shortlog", f"{_LOG} -n -e --numbered --email", ANY),
    Usage(
        "git blame, git annotate", "-L= -w -M -C -e -s -l -n -f -p --porcelain --line-porcelain --date=", ANY
    ),
    Usage("git branch", _BRANCH),
    Usage("git branch", _BRANCH, ANY, needs=_LISTING),
    Usage("git tag", f"{_REF_FILTERS} -n"),
    Usage("git tag", f"{_REF_FILTERS} -l -n --list", ANY, needs=f"-l {_LISTING}", shows_content=False),
    Usage("git for-each-ref", f"{_REF_FILTERS} --count=", ANY),
    Usage("git remote", "-v --verbose"),
    Usage("git remote get-url, git remote show", "-n --push --all", r"\w[\w-]*"),
    Usage(
        "git describe", "--tags --always --long --all --dirty --abbrev --exact-match --contains --match=", ANY
    ),
    Usage("git worktree list", "-v --porcelain --verbose"),
    Usage("git submodule status", "--recursive --cached", ANY),
    Usage("git ls-tree", "-r -d -t -l -z --name-only --long --full-tree --full-name --abbrev", ANY),
    Usage("git cat-file", "-p -t -s -e", ANY),
    Usage("git show-ref, git show-branch", "-a -d -r --all --heads --tags --head --verify --hash", ANY),
    Usage("git name-rev, git cherry", "-v --name-only --tags", ANY),
    Usage("git check-ignore, git check-attr", "-v -a -n -q --verbose --all", ANY, shows_content=False),
    Usage("git clean", "-n -d -x -X --dry-run", needs="-n --dry-run"),
    Usage("git fsck", "--full --unreachable --dangling --no-dangling --no-progress"),
    Usage("git ls-remote", "--heads --tags --refs", "(?:origin|upstream)?"),
    Usage("git submodule, git submodule summary"),
    Usage("git count-objects", "-v -H --verbose --human-readable"),
    Usage("git symbolic-ref", "-q --short --quiet", ONE),
    Usage("git config, git config get", "--get --local --global --show-origin", _PUBLIC_SETTING),
    Usage("git lfs ls-files, git lfs status, git sparse-checkout list, git notes list, git bisect log"),
    Usage(
        "git grep",
        """-n -i -w -l -L -c -v -h -H -I -E -F -P -o -p -W -q -e= -A= -B= -C= --line-number --ignore-case
        --count --cached --name-only --files-with-matches --word-regexp --fixed-strings --heading --break""",
        ANY,
    ),
]


# The GitHub and GitLab clients. No wildcards: `--web` starts a browser and `--jq env` prints tokens.

# With a third part, a repository names another host.
_REPO = r"[\w.-]+/[\w.-]+"
_FILTER = r"(?!.*(?:env|ENV|input|import|include)).*"
_OUTPUT = f"--json= --jq={_FILTER} -q={_FILTER} --repo={_REPO} -R={_REPO}"
_LIST = f"""{_OUTPUT} -L= -s= -l= -A= -a= -S= -B= -H= -b= --limit= --state= --label= --author= --assignee=
    --search= --base= --head= --draft --milestone= --mention= --branch= --workflow= --status= --event= --user=
    --commit= --created= --all --sort= --order= --exclude-drafts --exclude-pre-releases"""
_ONE_ITEM = r"(?:#?\w[\w./-]*)?"

GITHUB = [
    Usage(
        """gh pr list, gh pr ls, gh issue list, gh issue ls, gh run list, gh release list, gh workflow list,
        gh label list, gh cache list, gh pr status, gh issue status""",
        _LIST,
    ),
    Usage("gh repo list", f"{_LIST} --language= --source --fork --no-archived", r"[\w-]*"),
    Usage("gh pr view, gh issue view, gh release view", f"{_OUTPUT} -c --comments", _ONE_ITEM),
    Usage("gh pr diff", f"{_OUTPUT} --name-only --patch --color=", _ONE_ITEM),
    Usage("gh pr checks", f"{_OUTPUT} --required --watch --fail-fast --interval=", _ONE_ITEM),
    Usage("gh run view, gh run watch", f"{_OUTPUT} -v -j= --log --log-failed --job= --exit-status", r"\d*"),
    Usage("gh workflow view", f"{_OUTPUT} -y --yaml --ref=", _ONE_ITEM),
    Usage("gh repo view", f"{_OUTPUT} --branch=", f"(?:{_REPO})?"),
    Usage("gh search issues, gh search prs, gh search repos", f"{_LIST} --owner= --language=", NAMES),
    Usage("gh auth status, gh status, gh extension list, glab auth status"),
    Usage(
        "gh api",
        f"--paginate --jq={_FILTER} -q={_FILTER} -X=GET --method=GET",
        rf"user|rate_limit|repos/{_REPO}(?:/(?:pulls|issues|commits|releases|tags|branches|labels"
        r"|actions/runs)(?:/\w+)*)?",
    ),
    Usage(
        "glab mr list, glab issue list, glab ci list, glab ci status", "--all --label= --assignee= --author="
    ),
    Usage("glab mr view, glab mr diff, glab issue view", "-c --comments", r"\d*"),
]


# Containers, clusters and infrastructure.
# Whatever prints a whole definition (`inspect`, `config`, `-o yaml`, describing a pod) prints its environment
# too, and so is left out, as are flags that choose another server or identity.


def _for_each(programs: str, subcommands: str) -> str:
    return ",".join(f"{name} {rest}" for name in programs.split(",") for rest in subcommands.split(","))


_ENGINES = "docker, podman"
_COMPOSE = "docker compose, docker-compose, podman compose"
_DOCKER_LISTING = "-a -q -s -l -n= -f= --all --quiet --size --latest --last= --filter= --format=.* --digests"
_LOGS = "-t -f -n= --tail= --since= --until= --timestamps --follow --no-color"
_SCOPE = "-n= -A -l= --namespace= --all-namespaces --selector="
_PLAIN_KINDS = r"(?:nodes?|no|namespaces?|ns|services?|svc|ingress(?:es)?|ing|pvc?|hpa|endpoints|events?)"

CONTAINERS = [
    Usage(
        _for_each(
            _ENGINES,
            """ps, container ls, container list, volume ls, volume list, network ls, network list, context ls,
            context show, system df, buildx ls, info, version""",
        ),
        f"{_DOCKER_LISTING} -v",
    ),
    Usage(_for_each(_ENGINES, "images, image ls, image list"), _DOCKER_LISTING, r"[\w./:-]*"),
    Usage(_for_each(_ENGINES, "port, diff, stats"), "-a --all --no-stream --format=.*", NAMES),
    Usage(_for_each(_ENGINES, "top"), operands=r"[\w.-]+"),
    Usage(_for_each(_ENGINES, "logs, container logs"), _LOGS, NAMES),
    Usage(_for_each(_COMPOSE, "logs"), _LOGS, NAMES),
    Usage(
        _for_each(_COMPOSE, "ps, ls, images, top, port, version"),
        "-a -q --all --quiet --services --short --status= --filter= --format=.*",
        NAMES,
    ),
    Usage(
        _for_each(_COMPOSE, "config"),
        "-q --quiet --services --volumes",
        needs="-q --quiet --services --volumes",
    ),
    Usage(
        "kubectl get",
        f"""{_SCOPE} -o=wide|name --output=wide|name -w --watch --show-labels --no-headers --sort-by=
        --field-selector=""",
        r"(?:\w[\w.,/-]*(?: |$))+",
    ),
    Usage("kubectl describe", _SCOPE, rf"{_PLAIN_KINDS}(?:[ /][\w.-]+)?"),
    Usage("kubectl logs", f"{_SCOPE} -c= -f -p --container= --tail= --since= --previous --timestamps", NAMES),
    Usage(
        "kubectl top, kubectl events, kubectl explain", f"{_SCOPE} --containers --sort-by= --recursive", NAMES
    ),
    Usage("kubectl rollout status, kubectl auth can-i", f"{_SCOPE} --list --timeout=", NAMES),
    Usage(
        """kubectl config current-context, kubectl config get-contexts, kubectl config get-clusters,
        kubectl cluster-info, kubectl api-resources, kubectl api-versions, kubectl version""",
        "--client --short -o= --output= --namespaced",
    ),
    Usage(
        "helm list, helm ls, helm repo list, helm version",
        "-n= -A -a -q --namespace= --all-namespaces --short",
    ),
    Usage("helm history, helm search repo", "-n= --namespace= --max= --versions", NAMES),
    Usage("kind get clusters, kind get nodes, minikube status, minikube profile list, vagrant box list"),
    Usage(_for_each("terraform, tofu", "workspace list, workspace show, state list, providers")),
    Usage(_for_each("terraform, tofu", "fmt"), "-check -diff -recursive -no-color", NAMES, needs="-check"),
    Usage(
        "aws sts get-caller-identity, gcloud config get-value project, gcloud projects list, az account show"
    ),
]


# Asking package managers and toolchains what is installed. Flags that choose a registry are left out.

_PIPS = ("pip", "pip3", "uv pip", "python -m pip", "python3 -m pip")
_UV_TREE = "-d= --depth= --outdated --invert --package= --no-dev"
_GO_SETTING = (
    r"(?:(?:GO(?:PATH|ROOT|OS|ARCH|BIN|MOD|MODCACHE|CACHE|VERSION|WORK|FLAGS|111MODULE)|CGO_ENABLED) ?)+"
)

PACKAGES = [
    Usage(
        ",".join(f"{pip} {verb}" for pip in _PIPS for verb in ("list", "freeze", "check", "--version")),
        """-o -u -e -l -v --outdated --uptodate --editable --local --user --all --not-required --format=
        --exclude-editable --disable-pip-version-check""",
    ),
    Usage(",".join(f"{pip} show" for pip in _PIPS), "-f -v --files --verbose", NAMES),
    Usage("pip index versions, pip cache dir, pip cache info, uv cache dir, uv python find", operands=NAMES),
    Usage("uv pip tree", _UV_TREE),
    Usage("uv tree", f"{_UV_TREE} --frozen --locked", needs="--frozen --locked"),  # else it rewrites uv.lock
    Usage(
        "npm run, npm run-script, pnpm run, bundle list, bundle outdated, dotnet list package", "--outdated"
    ),
    Usage("uv python list, uv tool list, pipx list", "--only-installed --short --json"),
    Usage("poetry show", "-t -o -l -T --tree --outdated --latest --top-level --why --only=", NAMES),
    Usage("poetry env info, poetry env list, poetry check, pipenv graph, pdm list", "-p --path --lock"),
    Usage("conda list, conda env list, mamba list, micromamba list", "-n= --name= --json", NAMES),
    Usage("conda info", "-e --envs --base", needs="-e --envs --base"),
    Usage(
        """npm ls, npm list, npm ll, npm outdated, npm explain, npm why, pnpm ls, pnpm list, pnpm outdated,
        pnpm why, yarn list, yarn why, yarn outdated, bun pm ls, bun outdated""",
        """-g -a -l -p -r --global --all --long --json --parseable --depth= --omit= --prod --production --dev
        --workspaces --recursive --pattern=""",
        NAMES,
    ),
    Usage("npm view, npm info, npm show, pnpm view, yarn info", "--json", NAMES),
    Usage("npm audit, pnpm audit, yarn audit", "--json --omit= --audit-level= --production --prod"),
    Usage("npm root, npm prefix, npm fund, npm whoami, pnpm root, pnpm store path", "-g --global"),
    Usage("npm pkg get", operands=NAMES),
    Usage("npm config get", operands="registry|prefix|cache"),
    Usage(
        "cargo tree",
        """-p= -i= -e= -d --package= --invert= --edges= --depth= --duplicates --workspace --all-features
        --features= --no-default-features --prefix= --locked --offline""",
    ),
    Usage("cargo metadata", "--format-version= --no-deps --locked --offline"),
    Usage("cargo pkgid, cargo locate-project, cargo verify-project, cargo --list, cargo install --list"),
    Usage(
        "rustup show, rustup show active-toolchain, rustup toolchain list, rustup target list, "
        "rustup component list",
        "--installed",
    ),
    Usage("go env", "-json", _GO_SETTING),
    Usage("go list", "-m -u -json -deps -test -versions -f=.*", r"[\w./@ -]*"),
    Usage("go doc, go mod why", "-all -short -src -m", r"[\w./ -]*"),
    Usage("go mod graph, go mod verify"),
    Usage("gofmt", "-l -d -s", r"[\w./ -]+"),
    Usage("gem list, gem info, gem outdated, gem which", "-l -i --local --installed", NAMES),
    Usage(
        "composer show, composer outdated, composer licenses", "-D -i -t --direct --tree --installed", NAMES
    ),
    Usage("dotnet --info, dotnet --list-sdks, dotnet --list-runtimes, php -m"),
    Usage(
        "brew list, brew ls, brew info, brew outdated, brew deps, brew leaves, brew --prefix",
        "--versions --formula --cask --tree --installed --json",
        r"(?:\w[\w@.+-]*(?<!\.rb)(?: |$))*",
    ),
    Usage("brew services list"),
    Usage("apt list", "--installed --upgradable -a", NAMES),
    Usage(
        "apt show, apt search, apt policy, apt-cache policy, apt-cache show, apt-cache search", operands=NAMES
    ),
    Usage("dpkg -l, dpkg -L, dpkg -s, dpkg --list, dpkg-query -W, dpkg --print-architecture", operands=NAMES),
    Usage("rpm -q, rpm -qa, rpm -qi, rpm -ql, pacman -Q, pacman -Qi, apk info, snap list", operands=NAMES),
    Usage("pkg-config", "--modversion --cflags --libs --exists --list-all", NAMES),
    Usage(
        "pyenv versions, pyenv version, rbenv versions, nvm ls, nvm current, asdf list, asdf current, mise ls"
    ),
]

READ_ONLY = [*VERSIONS, *READERS, *SYSTEM, *GIT, *GITHUB, *CONTAINERS, *PACKAGES]
