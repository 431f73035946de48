"""Windows' own Python and PowerShell, under Wine, on a drive C: of the test's own."""

import shutil
import subprocess

from tests.support.tools import ROOT, windows_python

USER = "李 Hua"  # as in .ci/install-tools
# PowerShell runs nothing without a console, and Wine gives one only to a program that Windows starts.
WITH_CONSOLE = """
import subprocess, sys
streams = dict(stdin=subprocess.DEVNULL, stdout=sys.stdout, stderr=sys.stdout)
sys.exit(subprocess.call(sys.argv[1:], creationflags=subprocess.CREATE_NO_WINDOW, **streams))
"""


class Wine:
    def __init__(self, folder):
        self.folder, self.drive = folder, folder / "drive_c"
        self.env = {
            "HOME": str(folder),
            "USER": USER,
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder),
            "WINEPATH": self.path(windows_python().parent / "powershell"),
            "WINEDEBUG": "-all",
            # numpy needs Microsoft's C runtime, which comes with Python. Explorer would keep pipes open.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;explorer.exe,winedbg.exe,winemenubuilder.exe=",
        }

    def __enter__(self):
        """The system's 700 MB are linked, and not made anew."""
        system = windows_python().parents[1] / "prefix"
        (self.folder / "dosdevices").mkdir(parents=True)
        (self.folder / "dosdevices" / "c:").symlink_to(self.drive)
        (self.folder / "dosdevices" / "z:").symlink_to("/")
        (self.drive / "users" / USER / "Temp").mkdir(parents=True)
        (self.drive / "windows").symlink_to(system / "drive_c" / "windows")
        for file in [*system.glob("*.reg"), system / ".update-timestamp"]:
            shutil.copy(file, self.folder)
        subprocess.run(["wineserver", "--persistent"], env=self.env, check=True)
        quiet = dict.fromkeys(
            ["stdin", "stdout", "stderr"], subprocess.DEVNULL
        )  # its services would keep a pipe
        subprocess.run(["wine", "wineboot"], env=self.env, check=True, **quiet)
        return self

    def __exit__(self, *error):
        subprocess.run(["wineserver", "--kill"], env=self.env, check=False)

    def path(self, path):
        """As Windows names it."""
        drive = f"C:/{path.relative_to(self.drive)}" if path.is_relative_to(self.drive) else f"Z:{path}"
        return drive.replace("/", "\\")

    def run(self, *argv, timeout=1500):
        words = [word if isinstance(word, str) else self.path(word) for word in argv]
        done = subprocess.run(
            ["wine", windows_python(), "-c", WITH_CONSOLE, *words],
            env=self.env,
            cwd=ROOT,
            input=b"",
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=timeout,
        )
        assert done.returncode == 0, done.stdout.decode(errors="replace")[-6000:]
