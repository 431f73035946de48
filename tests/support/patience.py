"""The real hook client with a longer deadline, for tests that need every hook to be answered."""

from pathlib import Path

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


def install_patient_hooks(familiar, assistant="claude-code", *options):
    """Install hooks that wait nearly as long as the assistant lets them, and not just 0.6 s.

    Returns the files that `install` changed.
    """
    client = familiar.home / "patient" / CLIENT
    client.parent.mkdir(parents=True, exist_ok=True)
    client.write_text(PATIENT_CLIENT)
    files = [Path(change["path"]) for change in familiar.json("install", assistant, *options)["changes"]]
    (hooks,) = [file for file in files if str(ROOT / CLIENT) in file.read_text()]
    hooks.write_text(hooks.read_text().replace(str(ROOT / CLIENT), str(client)))
    return files
