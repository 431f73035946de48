import base64
import json
import logging
import random
import string
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.hooks.spool import LONGEST_TEXT, clean_payload
from config.privacy.redaction import scrub, scrub_json
from config.server.logs import RedactingFormatter
from tests.support.secrets import forms, invent, is_left
from tests.support.tools import ROOT

# Where a secret stands, as {}.
PLACES = [
    "curl -H 'Authorization: Bearer {}' https://api.example.org",
    'curl -H "authorization: Basic {}" example.org',
    "curl -H 'X-Api-Key: {}' example.org",
    "curl -H 'Cookie: sid={}' example.org",
    "curl -u admin:{} example.org",
    "curl 'https://example.org/v1?access_token={}&page=2'",
    "git clone https://me:{}@example.org/repo.git",
    "psql postgresql://app:{}@db/app",
    "redis-cli -u redis://:{}@localhost",
    "tool --password {}",
    "tool --password={}",
    "tool --api-key '{}' run",
    "AWS_SECRET_ACCESS_KEY={} aws s3 ls",
    "export GITHUB_TOKEN={}",
    'export STRIPE_KEY="{}"',
    "PGPASSWORD={} psql",
    "MYSQL_PWD={} mysql",
    "docker run -e DB_PASS={} app",
    "mysql -u root -p{} app",
    "mysql -u root \\\n  -p{} app",
    "curl example.org \\\n  -u admin:{}",
    "machine example.org\n  login me\n  password {}",
    "sshpass -p {} ssh host",
    "redis-cli -a {} ping",
    "docker login -u me -p {} example.org",
    "echo {} | docker login --password-stdin",
    "aws configure set aws_secret_access_key {}",
    "npm config set //example.org/:_authToken {}",
    "//example.org/:_authToken={}",
    "kubectl create secret generic db --from-literal=password={}",
    "gh secret set DEPLOY --body {}",
    "openssl enc -aes-256-cbc -k {} -in notes",
    "unzip -P {} files.zip",
    "ALTER USER app WITH PASSWORD '{}';",
    '{{"password": "{}", "user": "me"}}',
    '"{{\\"client_secret\\": \\"{}\\"}}"',
    "database:\n  password: {}\n  host: db",
    "SECRET_KEY = '{}'",
    "<password>{}</password>",
    "machine example.org login me password {}",
    "Server=db;User Id=sa;Password={};",
    "my wifi password is {}",
    "我的密码是{}，别告诉别人",
    "before <private>{}</private> after",
    "<private>a <private>b</private> {}</private>",
    "never closed <PRIVATE>{}",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----",
    "-----BEGIN RSA PRIVATE KEY-----\n{}",
    "{}\n-----END PRIVATE KEY-----",
]
SHAPES = [
    "AKIA" + "IOSFODNN7EXAMPLE",
    "ghp_" + "a1B2" * 9,
    "github_pat_" + "a1B2" * 9,
    "sk-ant-api03-" + "a1B2" * 9,
    "sk_live_" + "a1B2" * 6,
    "xoxb-" + "1234567890-abcdefghij",
    "AIza" + "a1B2" * 9,
    "fam_" + "0a" * 32,
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJl",
]
HARMLESS = [
    "pip install flask-cors",
    "pip install scikit-learn task-scheduler-for-long-running-jobs",
    "git checkout 3f786850e387550fdab836ed7e6dc881de23001b",
    "git clone git@example.org:me/repo.git",
    "curl http://localhost:8000/users/@me",
    "mkdir -p build && docker run -p 8080:80 nginx",
    "psql -p 5432 app",
    "ssh -p 2222 host",
    'curl -H "Authorization: Bearer $TOKEN" example.org',
    "export API_KEY=${OTHER_KEY}",
    "deploy.sh: line 3: API_TOKEN: unbound variable",
    "KeyError: 'SECRET_KEY'",
    "SyntaxError: Unexpected token: }",
    "src/auth/token.py:14: error: Missing return statement",
    "pytest tests/test_password.py::test_reset",
    "cat: /etc/passwd: Permission denied",
    "FATAL: password authentication failed for user app",
    "def login(password: str, token: str) -> None:",
    "max_tokens=4096",
    "I keep forgetting my password",
    "The secret is patience",
    "The password is kept in PostgreSQL, in the users_v2 table.",
    "The token failed because MariaDB and IndexedDB were empty.",
    "Fixed the token refresh (4c1e9a07d).",
    "- `3e9d1a07b` Reject an expired token\n- `b81c02f5d` Cover the refresh",
    "The session is 7c9e6679-7425-40de-944b-e07fc1f90ae7.",
    "signingKey: Uint8Array\nprivate_key: Ed448PrivateKey",
    "{ accessToken: 'mock-access-1', refreshToken: 'refresh-token-123', apiKey: 'abcdef123456' }",
    "curl -H 'Authorization: Bearer dummy' localhost",
    "grep -E 'token.*expired|secret-[0-9]+' app.log",
    "GEMINI_API_KEY=AIza... and pubkey: 04f1c29ab37d05e86c4a",
    "postgresql://user:password@localhost:5432/shop",
    'name = input("Password: ") + suffix + "!"',
    "The password is `settings.DB_PASSWORD`.",
    "| Secret | Use |\n|---|---|\n| `S3_BUCKET` | Files |",
    "我住在北京，喜欢吃火锅",
]
FORMS = forms("tests/data/secrets.jsonl") + forms("tests/data/more-secrets.jsonl")
SECRETS = st.text(string.ascii_letters + string.digits, min_size=10, max_size=40).map(
    lambda text: f"Zq7{text}"
)


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_removed(place):
    assert "Zq7hunter2Xy" not in scrub(place.format("Zq7hunter2Xy"))


@pytest.mark.parametrize("secret", SHAPES)
def test_a_known_kind_of_key_is_removed_without_a_name(secret):
    assert scrub(f"use {secret} here") == "use [REDACTED] here"


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_stays_as_typed(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    "text", [row["text"] for row in FORMS if not row["value"]], ids=lambda text: text[:40]
)
def test_a_value_that_is_not_named_as_a_secret_stays(text):
    assert scrub(text) == text


@pytest.mark.parametrize("row", [row for row in FORMS if row["value"]], ids=lambda row: row["text"][:40])
def test_a_value_that_is_named_as_a_secret_is_removed(row):
    for seed in range(5):
        secret = invent(row["value"], seed)
        once = scrub(row["text"].replace("§", secret))
        assert not is_left(secret, once) and scrub(once) == once


@pytest.mark.parametrize(
    ("command", "is_hidden"), [("gh auth token", True), ("pass show vpn", True), ("git rev-parse @", False)]
)
def test_a_bare_answer_is_judged_by_its_command(command, is_hidden):
    answer = invent("hex", 0)
    payload = {"tool_input": {"command": command}, "tool_response": {"stdout": f"{answer}\n"}}
    assert clean_payload(payload)["tool_response"]["stdout"] == f"{'[REDACTED]' if is_hidden else answer}\n"


def test_a_random_string_that_starts_like_an_algorithm_is_a_secret():
    assert scrub("key (new): x6sGqlYkUVmeZ8, key (old): x25519") == "key (new): [REDACTED], key (old): x25519"


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("ADMIN_TOKEN={}", "my-admin-token"),
        ("password: {}", "test123"),
        ("jwtSecret: '{}'", "your2024Secret"),
        ("my password is {}", "MyDog12"),
    ],
)
def test_a_chosen_secret_is_one_however_plain(place, secret):
    assert scrub(place.format(secret)) == place.format("[REDACTED]")


def test_a_picture_holds_no_secret():
    picture = base64.b64encode(random.Random(0).randbytes(60_000)).decode()
    for text in (f"The token page: data:image/png;base64,{picture}", textwrap.fill(picture, 76)):
        assert scrub(text) == text
    assert picture[:8] not in scrub(f"client-key-data: {picture[:2000]}")


def test_json_may_hold_a_name_and_its_value_apart():
    secret = invent("mixed", 0)
    value = {"env": [{"name": "DB_PASSWORD", "value": secret}], "args": ["--token", secret, "--pin", "numpy"]}
    assert scrub_json(value) == json.loads(json.dumps(value).replace(secret, "[REDACTED]"))


@given(st.sampled_from(PLACES), SECRETS, st.sampled_from(HARMLESS), st.sampled_from(HARMLESS))
def test_no_planted_secret_survives(place, secret, before, after):
    assert secret not in scrub(f"{before}\n{place.format(secret)}\n{after}")


@given(st.sampled_from(PLACES), SECRETS, st.integers(0, 2000))
def test_a_cut_never_parts_a_secret_from_its_name(place, secret, lines_before):
    text = "ok\n" * lines_before + place.format(secret) + "\n" + "ok\n" * (2000 - lines_before)
    assert secret[-8:] not in scrub(text, 3000)


@given(st.sampled_from(PLACES), SECRETS)
def test_redacting_twice_changes_nothing_more(place, secret):
    once = scrub(place.format(secret))
    assert scrub(once) == once


@given(st.text(st.characters(codec=None)))
def test_any_text_comes_out_storable(text):
    assert b"\x00" not in scrub(text).encode()


SCRAPS = ["password", "API key", "密码", "pin", "Zq7hunter2Xy", "1234", " is ", "是", "\\n", "\x1b[0m"]


@pytest.mark.long
@settings(max_examples=500)
@given(st.lists(st.sampled_from([*SCRAPS, *"=:,|\n\t \"'`\\()[]{}<>*./-$@"]), max_size=14).map("".join))
def test_broken_syntax_costs_no_other_text(text):
    assert scrub(f"{text}\n\n\n\n\nend").endswith("end")


@pytest.mark.long
def test_text_made_to_backtrack_is_redacted():
    """Linear time takes seconds and quadratic time many minutes, so the limit only ends a failing test."""
    units = ["a", " ", "token", "password=", "://a:", "mysql ", "eyJ", "sk-", "<private>", "A\n", "echo "]
    units += ["-----BEGIN PRIVATE KEY", 'secret="\\', "a@", "\\n"]
    script = (
        "import json, sys; from config.privacy.redaction import scrub\n"
        "for unit in json.load(sys.stdin): scrub(unit * (200_000 // len(unit)) + ' key PRIVATE KEY sudo')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(units).encode(), cwd=ROOT, timeout=300
    )
    assert done.returncode == 0


def test_json_values_are_hidden_by_their_key():
    value = {"env": {"DB_PASSWORD": "plain words", "PORT": "80"}, "headers": [{"Authorization": "abc"}]}
    assert scrub_json(value) == {
        "env": {"DB_PASSWORD": "[REDACTED]", "PORT": "80"},
        "headers": [{"Authorization": "[REDACTED]"}],
    }


def test_huge_output_keeps_both_ends():
    cleaned = clean_payload({"error": "first\n" + "middle\n" * LONGEST_TEXT + "last"})["error"]
    assert (cleaned[:5], cleaned[-4:]) == ("first", "last")
    assert len(cleaned) < LONGEST_TEXT + 100


def test_tracebacks_in_the_log_are_redacted():
    error = ValueError("cannot reach https://me:hunter2@example.org")
    record = logging.LogRecord("x", logging.ERROR, "", 0, "failed", (), (ValueError, error, None))
    assert "https://me:[REDACTED]@example.org" in RedactingFormatter().format(record)
