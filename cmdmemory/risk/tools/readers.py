"""Plain readers of files and pipes. They get no rule: inside a project Claude Code does not ask for them."""

from functools import partial

from cmdmemory.risk.usage import ANY, ANY_FLAG, ONE, Usage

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

USAGES = [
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
