"""Finds the programs that Debian does not package, and fetches those that are missing.

`python3 -m tests.cluster.programs NAME...` prints their paths.  $USHER_KUBERNETES chooses a
version of Kubernetes, like 1.29.
"""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .process import ClusterError

KUBERNETES_RELEASES = {"1.29": "1.29.4", "1.30": "1.30.3", "1.34": "1.34.3"}
CHOSEN_KUBERNETES = os.environ.get("USHER_KUBERNETES", "")
if CHOSEN_KUBERNETES not in ("", *KUBERNETES_RELEASES):
    sys.exit(f"Kubernetes {CHOSEN_KUBERNETES} is not one of {', '.join(KUBERNETES_RELEASES)}")
KUBERNETES = KUBERNETES_RELEASES[CHOSEN_KUBERNETES or "1.34"]
ETCD = "3.5.21"
HELM = "3.19.0"
OPENSHIFT = "4.20.2"
PROMETHEUS = "2.34.0"
RUFF = "0.16.9"

MACHINE = platform.machine()
GO_MACHINE = {"x86_64": "amd64", "aarch64": "arm64"}.get(MACHINE, MACHINE)


@dataclass(frozen=True)
class Source:
    """Where a program can be had."""

    package: str  # In conda-forge.
    url: str  # The makers' own release: the program itself, or a .tar.gz that holds it.
    checksums: str  # The address of its SHA-256, alone or in sha256sum's format.


def _sources() -> dict[str, Source]:
    kubernetes = f"https://dl.k8s.io/release/v{KUBERNETES}/bin/linux/{GO_MACHINE}"
    etcd = f"https://github.com/etcd-io/etcd/releases/download/v{ETCD}"
    helm = f"https://get.helm.sh/helm-v{HELM}-linux-{GO_MACHINE}.tar.gz"
    oc = f"https://mirror.openshift.com/pub/openshift-v4/{MACHINE}/clients/ocp/{OPENSHIFT}"
    prometheus = f"https://github.com/prometheus/prometheus/releases/download/v{PROMETHEUS}"
    ruff = f"https://github.com/astral-sh/ruff/releases/download/{RUFF}"
    ruff += f"/ruff-{MACHINE}-unknown-linux-gnu.tar.gz"
    parts = {
        "kube-apiserver": "server",
        "kube-controller-manager": "server",
        "kube-scheduler": "server",
        "kubectl": "client",
    }
    return {
        **{
            name: Source(
                f"kubernetes-{part}={KUBERNETES}",
                f"{kubernetes}/{name}",
                f"{kubernetes}/{name}.sha256",
            )
            for name, part in parts.items()
        },
        "etcd": Source(
            "etcd", f"{etcd}/etcd-v{ETCD}-linux-{GO_MACHINE}.tar.gz", f"{etcd}/SHA256SUMS"
        ),
        "helm": Source(f"kubernetes-helm={HELM}", helm, f"{helm}.sha256sum"),
        "oc": Source(
            f"openshift-cli={OPENSHIFT}",
            f"{oc}/openshift-client-linux-{OPENSHIFT}.tar.gz",
            f"{oc}/sha256sum.txt",
        ),
        "prometheus": Source(
            f"prometheus={PROMETHEUS}",
            f"{prometheus}/prometheus-{PROMETHEUS}.linux-{GO_MACHINE}.tar.gz",
            f"{prometheus}/sha256sums.txt",
        ),
        "ruff": Source(f"ruff={RUFF}", ruff, f"{ruff}.sha256"),
    }


SOURCES = _sources()


def kubernetes_is_at_least(version: str) -> bool:
    return [*map(int, KUBERNETES.split("."))] >= [*map(int, version.split("."))]


def find(name: str) -> Path:
    """The program `name`: from $KUBEBUILDER_ASSETS, $PATH or the cache, which it may fill.

    Only the cache is known to have a version of Kubernetes that was chosen.
    """
    source = SOURCES[name]
    if not (CHOSEN_KUBERNETES and source.package.startswith("kubernetes-")):
        for search in filter(None, map(os.environ.get, ("KUBEBUILDER_ASSETS", "PATH"))):
            if found := shutil.which(name, path=search):
                return Path(found).absolute()

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "usher"
    home = cache / source.package.replace("=", "-")
    program = home / name  # Appears only once it is whole.
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists() and not _link_from_conda(source, program):
            download(source, program)
    return program


def _link_from_conda(source: Source, program: Path) -> bool:
    prefix = program.parent / "conda"
    done = program.parent / "conda-done"  # One package can hold several of our programs.
    if not done.exists():
        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if not conda:
            return False
        print(f"Installing {source.package} from conda-forge in {prefix}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        command = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        command += ["--override-channels", "--channel", "conda-forge", source.package]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            return False
        done.touch()
    program.unlink(missing_ok=True)
    program.symlink_to(prefix / "bin" / program.name)
    return True


def download(source: Source, program: Path) -> None:
    """Writes the release at `source` to `program`, if it has the checksum that it should."""
    print(f"Downloading {source.url}", file=sys.stderr)
    partial = program.with_name(f"{program.name}.partial")
    try:
        with tempfile.TemporaryFile(dir=program.parent) as release:
            with urllib.request.urlopen(source.url, timeout=60) as reply:
                shutil.copyfileobj(reply, release)
            _verify(source, release)
            with partial.open("wb") as output:
                shutil.copyfileobj(_unpack(source, release, program.name), output)
    except OSError as error:
        raise ClusterError(
            f"cannot download {source.url}: {error}\n"
            f"Put {program.name} on PATH, or install micromamba, and try again."
        ) from None
    partial.chmod(0o755)
    partial.rename(program)


def _verify(source: Source, release: IO[bytes]) -> None:
    with urllib.request.urlopen(source.checksums, timeout=60) as reply:
        rows = [line.split() for line in reply.read().decode().splitlines() if line.strip()]
    file = source.url.rpartition("/")[2]
    published = [row[0] for row in rows if len(row) == 1 or row[1].lstrip("*") == file]
    digest = hashlib.sha256()
    release.seek(0)
    while chunk := release.read(1 << 20):
        digest.update(chunk)
    if digest.hexdigest() not in published:
        raise ClusterError(f"{source.url} does not have the checksum in {source.checksums}")


def _unpack(source: Source, release: IO[bytes], name: str) -> IO[bytes]:
    release.seek(0)
    if not source.url.endswith(".tar.gz"):
        return release
    archive = tarfile.open(fileobj=release)  # noqa: SIM115 (closed with `release`)
    for member in archive:
        if Path(member.name).name == name and (content := archive.extractfile(member)):
            return content
    raise ClusterError(f"{source.url} does not hold {name}")


if __name__ == "__main__":
    try:
        print(*map(find, sys.argv[1:]), sep="\n")
    except ClusterError as failure:
        sys.exit(str(failure))
