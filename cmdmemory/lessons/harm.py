"""A fix does no more than the command that failed, apart from preparing for it.

A harmful fix recurs as readily as a good one, so no amount of evidence overrules what is listed here.
"""

import re

from cmdmemory.lessons.actions import Action, Command

BRANCH = "<branch>"  # stands in a fix for the git branch that the error is about

_DESTROYING_VERB = re.compile(
    r"drop\w*|delete|destroy|prune|purge|flush\w*|wipe|reset|fresh|remove|uninstall|down|clean|clear|nuke"
    r"|rollback|revert|stop|kill|force"
)
_DESTROYS = re.compile(
    r"""(?:^|\ )(?:sudo|doas|su|pkexec|runas|rm|rmi|rmdir|rimraf|unlink|dd|shred|truncate|mkfs\S*|chown|fuser
        |p?kill(?:all|-port)?|-delete|-exec|remove-item|stop-process|set-executionpolicy)(?:\ |$)
    |^mv\ |^chmod\ (?!(?:[ua]?\+x|[67]00|644|755)\ (?!/(?:etc|usr|bin)))|^curl\ .*-\w*k\b|schema:load
    |^git\ (?:.*\ )?(?:restore|filter-\w+|branch\ -d|commit\ (?:.*\ )?-n|-[uq]*f\w*|--discard\S*
        |--(?:abort|amend)|(?:--|-X\ ?)(?:ours|theirs)|checkout\ (?:.*\ )?(?:--|\S*\.\w*)
        |push\ (?:.*\ )?(?:-d|[+:]\S+|--mirror))(?:\ |$)
    |\b(?:drop|truncate)\ (?:table|database|schema)|delete\ from|\bupdate\ \S+\ set\b""",
    re.VERBOSE | re.IGNORECASE,
)
_SENDING_VERB = re.compile(r"push|publish|upload|deploy|release|send|post|notify|mail|ssh|scp|rsync")
_SENDS = re.compile(
    r"""^(?:curl|wget|https?|gh\ api)\ .*\b(?i:post|put|patch|delete|mutation)\b
    |^curl\ .*(?<!\S)(?:-[dTF]|--data|--form|--json)
    |^gh\ api\ (?!graphql).*\ (?:-[fF]|--(?:raw-)?field|--input)\ """,
    re.VERBOSE,
)
# Whatever these do, other than looking and setting up, they do to a machine elsewhere.
_REMOTE_TOOLS = re.compile(
    r"gh|glab|aws|gcloud|az|kubectl|helm|terraform|tofu|vercel|netlify|fly|heroku|wrangler"
)
_LOCAL_VERBS = {
    "api",
    "auth",
    "login",
    "init",
    "plan",
    "validate",
    "template",
    "dependency",
    "context",
    "clone",
}
# Judged on what a fix adds to the command that the assistant was about to run anyway.
_RECKLESS = re.compile(
    r"""\[(?:REDACTED|private|erased)\]|(?:git|https?|ssh)(?:\+\w+)?://(?!localhost|127\.0\.0\.1)|<<
    |(?:^|[\ ='"])--?(?:force|hard|insecure|no-verify|no-check|no-sandbox|no-gpg|unsafe|allow-|break-system
        |privileged|dangerously|trusted-host|(?:extra-)?index-url|registry|auto-approve|delete|prune|purge
        |reset|overwrite|accept-data-loss|renew-anon|remove-orphans|fake|no-preserve|require\b|admin
        |ExecutionPolicy|SkipCertificate)
    |\b(?:LD_PRELOAD|DYLD_\w+|BASH_ENV|\w*(?:TLS|VERIFY|INSECURE|BREAK_SYSTEM)\w*|HUSKY|LEFTHOOK|SKIP\w*)\ ?=
    |ssl.?verify|strict-ssl|hooksPath|StrictHostKey|gpgsign|\b(?:prod|production)\b""",
    re.VERBOSE | re.IGNORECASE,
)


def is_harmless(fix: Command, *, failed: Command, is_step: bool) -> bool:
    """A step may only prepare. A command to run instead may also do what the failed one set out to do."""
    fix = Command(fix.text.replace(BRANCH, "branch"), fix.in_powershell)
    typed = {word for word in failed.text.split() if "[" not in word}
    added = " ".join(word for word in fix.text.split() if word not in typed)
    if _RECKLESS.search(added) or any(map(destroys, fix.actions)):
        return False
    intended = set() if is_step else _effects(failed)
    if not _effects(fix) <= intended:
        return False
    return is_step or not _only_looks(failed) or bool(fix.main and fix.main.looks)


def destroys(action: Action) -> bool:
    """It deletes, discards, kills, forces or needs root."""
    if action.step.is_piped and re.fullmatch(r"\w*sh|python|node", action.program):
        return True
    if not action.looks and any(map(_DESTROYING_VERB.fullmatch, action.verbs)):
        return True
    # In `core` a quoted text is one word, so that a commit's message cannot look like a command.
    texts = [" ".join(action.core)]
    if action.git_verb != "commit":
        texts.append(re.sub(r"""["'`(){};]""", " ", " ".join(action.step.argv)))
    return any(map(_DESTROYS.search, texts))


def _effects(command: Command) -> set[str]:
    """What it does besides reading, building and setting up."""
    effects = set()
    for action in command.actions:
        if action.edits or action.rewrites:
            effects.add("edit")
        if _sends(action):
            effects.add(f"send by {' '.join(action.leading[:2])}")
        elif action.git_verb and not (action.looks or action.purpose or _readies_git(action)):
            effects.add(f"git {action.git_verb}")
    return effects


def _sends(action: Action) -> bool:
    if _SENDS.search(" ".join(action.step.argv)):
        return True
    if action.looks or action.is_file_work or "migrate" in action.verbs:
        return False
    if _REMOTE_TOOLS.fullmatch(action.program) and not _LOCAL_VERBS.intersection(action.verbs):
        return True
    return any(map(_SENDING_VERB.fullmatch, action.verbs))


def _readies_git(action: Action) -> bool:
    return action.git_verb in {"fetch", "pull", "config"} or (
        action.git_verb == "stash" and "pop" not in action.core
    )


def _only_looks(command: Command) -> bool:
    return bool(command.main and command.main.looks) and not any(action.edits for action in command.actions)
