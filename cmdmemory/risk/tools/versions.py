"""Asking a well-known tool for its version or its help. An unknown program may ignore the flag and run."""

from cmdmemory.risk.usage import Usage

_TOOLS = """
    node npm npx pnpm yarn bun deno tsc python python3 pip pip3 pipx uv poetry pipenv pdm conda ruff mypy
    black ruby gem bundle perl php composer java javac mvn gradle dotnet swift rustc rustup cargo gcc g++
    cc clang clang++ ld make cmake ninja meson git gh glab docker docker-compose podman terraform ansible
    aws gcloud az psql pg_dump mysql sqlite3 redis-cli redis-server mongosh curl wget jq yq rg fd grep
    sed awk tar bash zsh brew eslint prettier elixir dart flutter protoc pandoc shellcheck nvcc just vim
    nvim
"""

USAGES = [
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
