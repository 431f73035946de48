"""The GitHub and GitLab clients. No wildcards: `--web` starts a browser and `--jq env` prints tokens."""

from cmdmemory.risk.usage import NAMES, Usage

# With a third part, a repository names another host.
_REPO = r"[\w.-]+/[\w.-]+"
_FILTER = r"(?!.*(?:env|ENV|input|import|include)).*"
_OUTPUT = f"--json= --jq={_FILTER} -q={_FILTER} --repo={_REPO} -R={_REPO}"
_LIST = f"""{_OUTPUT} -L= -s= -l= -A= -a= -S= -B= -H= -b= --limit= --state= --label= --author= --assignee=
    --search= --base= --head= --draft --milestone= --mention= --branch= --workflow= --status= --event= --user=
    --commit= --created= --all --sort= --order= --exclude-drafts --exclude-pre-releases"""
_ONE_ITEM = r"(?:#?\w[\w./-]*)?"

USAGES = [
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
