"""Could an argument name a secret, or a file outside the project?"""

import re
from fnmatch import fnmatchcase

from cmdmemory.shell.parse import Word

_SECRET_NAME = re.compile(
    r"""(?:.*\.)?env(?:rc)?(?<!^env)(?:[._-](?!example$|sample$|template$).*)?
    |\.(?:ssh|aws|azure|gnupg|kube|docker|config|git|claude|familiar|openmemory|terraform|password-store)
    |[._](?:netrc|npmrc|yarnrc.*|pypirc|pgpass|my\.cnf|htpasswd|s3cfg|boto|dockercfg|gitconfig|mcp\.json|dev\.vars)
    |.*_history|id_(?:rsa|dsa|ecdsa|ed25519).*|shadow|environ|kubeconfig.*|auth\.json|wp-config\.php
    |.*(?:secret|credential|passw(?:or)?d|private[_-]?key|api[_-]?key|service[_-]?account).*|.*[_-]key
    |(?:.*[._-])?tokens?(?:\.(?:txt|json|ya?ml))?|local[._]settings\..*|database\.yml
    |.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|tfvars|tfstate)(?:\..*)?""",
    re.VERBOSE | re.IGNORECASE,
)
# A glob is judged by whether it would catch one of these.
_TYPICAL_SECRETS = (
    *(".env", ".env.local", ".env.production", ".envrc", ".netrc", ".npmrc", ".ssh", ".aws", ".git", ".."),
    *("id_rsa", "id_ed25519", "server.key", "server.pem", "prod.env", "terraform.tfstate", "secrets"),
    "credentials",
)
_PUBLIC_FILE = re.compile(
    r"/dev/null|/etc/(?:os-release|lsb-release|debian_version|issue|hostname|timezone|shells)"
    r"|/proc/(?:cpuinfo|meminfo|version|loadavg|uptime)"
)


def names_secret(word: Word) -> bool:
    parts = re.split(r"[/:=,]", word.text)
    if any(_SECRET_NAME.fullmatch(part) for part in parts):
        return True
    return any(_catches_secret(part) for part in parts if re.search(r"[*?\[]", part))


def _catches_secret(glob: str) -> bool:
    # Bash knows more kinds of bracket than fnmatch does, so a bracket stands for anything.
    pattern = re.sub(r"\[.*\]", "*", glob)
    visible = (name for name in _TYPICAL_SECRETS if glob.startswith(".") or not name.startswith("."))
    return any(fnmatchcase(name, pattern) for name in visible)


def leaves_project(word: Word, project: str) -> bool:
    """Judged by the text alone. Any `..` counts, because the working folder may be the project's root."""
    path = word.text
    if ".." in path.split("/"):
        return True
    if _PUBLIC_FILE.fullmatch(path) or (project.count("/") > 1 and f"{path}/".startswith(f"{project}/")):
        return False
    return bool(re.match(r"[/~\\]|[A-Za-z]:[/\\]", path)) or "://" in path
