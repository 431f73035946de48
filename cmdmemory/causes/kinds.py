"""The kinds of cause, and the words by which a message shows its kind."""

import re
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    TOOL = "missing_tool"
    MODULE = "missing_module"
    SCRIPT = "missing_script"
    VARIABLE = "missing_variable"
    PATH = "missing_path"
    PACKAGE = "missing_package"
    PERMISSION = "permission"
    PORT = "port_in_use"
    SERVICE = "service_down"
    NETWORK = "network"
    LOGIN = "login"
    DISK = "disk_full"
    MEMORY = "out_of_memory"
    LOCK = "locked"
    VERSION = "version"
    MIGRATION = "migration"
    PLACE = "wrong_folder"
    USAGE = "usage"
    CODE = "code"  # a failing assertion, compile error or lint finding: editing mends it
    OTHER = "other"
    MANUAL = "manual"  # a person wrote the lesson


@dataclass(frozen=True)
class Cause:
    signature: str
    kind: Kind
    subject: str = ""  # the name of the missing thing


_SIGNS = {
    Kind.PORT: r"EADDRINUSE|address already in use|port .{0,30}(?:in use|already allocated)"
    r"|地址已(?:在|被)使用|端口.{0,12}占用|Adresse wird bereits",
    Kind.LOGIN: r"authentication (?:failed|required)|unauthori[sz]ed|\(publickey|not logged in|auth login"
    r"|\bE401\b|(?:bad|invalid|locate) credentials|access denied for user|could not read username"
    r"|token.{0,20}expired",
    Kind.PERMISSION: r"permission denied|EACCES|EPERM|operation not permitted|read-only file system|权限不够"
    r"|拒绝访问|Keine Berechtigung|Permission non accordée|Permiso denegado|externally-managed-environment",
    Kind.SERVICE: r"ECONNREFUSED|connection refused|daemon running|(?:could not|couldn't|can't|cannot"
    r"|failed to) connect|connection to .{0,120}(?:refused|failed)|拒绝连接|连接被拒绝",
    Kind.NETWORK: r"ENOTFOUND|EAI_AGAIN|ETIMEDOUT|resolve host|name resolution|name or service not known"
    r"|network is unreachable|connection timed out|certificate.{0,30}(?:failed|expired|problem)",
    Kind.DISK: r"ENOSPC|no space left|quota exceeded|没有空间",
    Kind.MEMORY: r"out of memory|MemoryError|cannot allocate memory",
    Kind.LOCK: r"\.lock'?: file exists|could not get lock|database is locked|acquir\w+ .{0,20}lock",
    Kind.PACKAGE: r"no matching (?:distribution|version|package)|could not find a version"
    r"|unable to locate package|\bE404\b|is not in (?:this|the npm) registry",
    Kind.VERSION: r"EBADENGINE|ERESOLVE|unsupported engine|requires (?:a different )?(?:python|node|go|ruby"
    r"|rustc)|UnsupportedClassVersion|ResolutionImpossible|version solving failed|incompatible with",
    Kind.MIGRATION: r"no such (?:table|column)|(?:relation|column) \S{1,80} does not exist"
    r"|unapplied migration|migrations are pending",
    Kind.PLACE: r"not a git repository|不是 ?git ?仓库|could not find .Cargo\.toml|go\.mod file not found"
    r"|no makefile found|no configuration file provided|could not locate Gemfile|no POM in this",
    Kind.USAGE: r"(?:unknown|unrecognized|invalid|illegal|unexpected|no such|bad) (?:option|flag|argument"
    r"|switch|(?:sub)?command|choice)|is not a \w+ command|无效的选项|未识别的选项",
}
_PATTERNS = [(kind, re.compile(sign, re.IGNORECASE)) for kind, sign in _SIGNS.items()]


def kind_of(message: str) -> Kind:
    return next((kind for kind, pattern in _PATTERNS if pattern.search(message)), Kind.OTHER)
