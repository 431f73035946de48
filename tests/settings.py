"""The real settings, under a temporary HOME and data folder and with none of this machine's variables."""

import atexit
import os
import shutil
import sys
import tempfile

from tests.support import postgres
from tests.support.tools import home_variables

_OURS = ("FAMILIAR_", "OPENMEMORY_", "CHAT_API", "PUSH_", "FIRST_CHECK_MS")
_CREDENTIALS = ("ANTHROPIC_", "CLAUDE", "OPENAI_", "HF_TOKEN", "XDG_")
for _name in list(os.environ):
    if _name.startswith(_OURS + _CREDENTIALS) and not _name.startswith("FAMILIAR_TEST_"):
        del os.environ[_name]

_home = tempfile.mkdtemp(prefix="familiar-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(
    home_variables(_home),
    FAMILIAR_HOME=f"{_home}/.familiar",
    FAMILIAR_AUTOSTART="0",
    FAMILIAR_PROVIDER="heuristic",
    HF_HOME=f"{_home}/models",
    HF_HUB_OFFLINE="1",
)
if "--postgres" in sys.argv:
    os.environ["FAMILIAR_TEST_ON_POSTGRES"] = postgres.server_url()  # inherited by xdist's workers
if _server := os.environ.get("FAMILIAR_TEST_ON_POSTGRES"):
    os.environ["FAMILIAR_DATABASE_URL"] = f"{_server}/postgres"

from config.settings import *  # noqa: E402, F403
from config.settings import DATA_DIR, DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
WHITENOISE_AUTOREFRESH = True  # or each test's client would list every static file

if not _server:
    # On disk like the real one, so that threads and locks behave as they do there.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
