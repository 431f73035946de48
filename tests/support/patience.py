"""The real hook client with a longer deadline, for tests that need every hook to be answered."""

from config.assistants.adapter import HOOK_SECONDS
from tests.support.tools import ROOT

CLIENT = "config/hooks/client.py"
PATIENT_CLIENT = f"""\
import runpy, sys
sys.path.append({str(ROOT)!r})
from config.hooks import delivery
delivery.PATIENCE = {HOOK_SECONDS - 1}
runpy.run_path({str(ROOT / CLIENT)!r}, run_name="__main__")
"""


def install_patient_hooks(familiar):
    """Install into Claude Code, with hooks that wait nearly as long as it lets them and not just 0.6 s."""
    familiar.run("install", "claude-code")
    client, settings = familiar.home / "patient" / CLIENT, familiar.home / ".claude/settings.json"
    client.parent.mkdir(parents=True)
    client.write_text(PATIENT_CLIENT)
    installed = settings.read_text()
    assert str(ROOT / CLIENT) in installed
    settings.write_text(installed.replace(str(ROOT / CLIENT), str(client)))
