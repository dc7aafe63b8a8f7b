"""Runs `usher dashboard`."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .process import Process

ADDRESS = re.compile(r"http://\S+(?=\n)")


@contextlib.contextmanager
def dashboard(binary: Path, kubeconfig: Path) -> Iterator[str]:
    """Gives its address.  Leaving fails unless it exits cleanly."""
    with tempfile.TemporaryDirectory() as directory:
        command = [str(binary), "dashboard", f"--kubeconfig={kubeconfig}"]
        process = Process(command, Path(directory) / "log")
        try:
            process.wait_until(lambda: bool(ADDRESS.search(process.output())), "an address")
            yield ADDRESS.findall(process.output())[0]
        finally:
            status = process.terminate()
        if status:
            raise process.failure(f"exited with status {status} on SIGTERM")
