"""Asking package managers and toolchains what is installed. Flags that choose a registry are left out."""

from cmdmemory.risk.usage import NAMES, Usage

_PIPS = ("pip", "pip3", "uv pip", "python -m pip", "python3 -m pip")
_UV_TREE = "-d= --depth= --outdated --invert --package= --no-dev"
_GO_SETTING = (
    r"(?:(?:GO(?:PATH|ROOT|OS|ARCH|BIN|MOD|MODCACHE|CACHE|VERSION|WORK|FLAGS|111MODULE)|CGO_ENABLED) ?)+"
)

USAGES = [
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
