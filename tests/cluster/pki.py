"""The control plane's keys and certificates, made by the openssl command."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


def _certify(directory: Path, name: str, extensions: list[str], *options: str | Path) -> KeyPair:
    pair = KeyPair(directory / f"{name}.crt", directory / f"{name}.key")
    command: list[str | Path] = ["openssl", "req", "-x509", "-config", "/dev/null", "-nodes"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-days", "365"]
    command += ["-subj", f"/CN={name}", "-out", pair.certificate, "-keyout", pair.key, *options]
    for extension in extensions:
        command += ["-addext", extension]
    subprocess.run(command, check=True, capture_output=True)
    return pair


def authority(directory: Path, name: str) -> KeyPair:
    extensions = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"]
    return _certify(directory, name, extensions)


def issue(issuer: KeyPair, name: str, *extensions: str) -> KeyPair:
    signing = ["-CA", str(issuer.certificate), "-CAkey", str(issuer.key)]
    return _certify(issuer.key.parent, name, list(extensions), *signing)
