"""git. `--output`, `--ext-diff`, `--no-index`, `-O` and `--contents` are missing on purpose."""

from cmdmemory.risk.usage import ANY, ANY_FLAG, ONE, Usage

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

USAGES = [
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
