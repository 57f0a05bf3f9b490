"""End a build's process once the command has gone, even if the command was killed.

The watchdog is a process, since a thread cannot run while a model or a library holds the GIL.
"""

import subprocess
import sys

CODE = """
import os, shutil, sys
sys.stdin.read()
try:
    getattr(os, "killpg", os.kill)(int(sys.argv[1]), 9)
finally:
    for folder in sys.argv[2:]:
        shutil.rmtree(folder, ignore_errors=True)
"""


def start_watchdog(group: int, *scratch: str) -> subprocess.Popen[bytes]:
    """When its input closes, it kills the process group and removes the folders. Kill it to call that off."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", CODE, str(group), *scratch],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
