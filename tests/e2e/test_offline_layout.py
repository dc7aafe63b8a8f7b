"""The check of folder order and cycles, on small trees that break one rule each."""

import re
import subprocess

import pytest

from tests import layout
from tests.cluster.usher import ROOT

pytestmark = pytest.mark.offline

FOLDERS = ("base", "kube", "model", "control/cache", "control")


def complaints(root, files):
    """`files` maps paths to C.  Each folder gets one more module, so that none is empty."""
    rows = "".join(f"| `{folder}/` | |\n" for folder in FOLDERS)
    files = {f"src/{folder}/filler.c": "" for folder in FOLDERS} | files
    for path, text in (files | {"docs/architecture.md": f"\n## Folders\n{rows}"}).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    for path in (each for each in files if each.endswith(".c")):
        command = ["cc", "-c", "-Iinclude", "-Isrc", path, "-o", f"{path[:-1]}o"]
        subprocess.run(command, cwd=root, check=True)
    return list(layout.complaints(root, root))


def caller(name, callee):
    return f"void {callee}(void); void {name}(void) {{ {callee}(); }}"


def ring(size):
    return {f"src/base/m{i}.c": caller(f"f{i}", f"f{(i + 1) % size}") for i in range(size)}


def test_uses_that_point_down_and_small_cycles_pass(tmp_path):
    files = {
        "include/usher/base/a.h": "",
        "src/control/cache/b.h": '#include "usher/base/a.h"',
        "src/control/c.c": '#include "control/cache/b.h"\n' + caller("c", "f0"),
    }
    assert complaints(tmp_path, files | ring(layout.MAX_CYCLE)) == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"src/control/a.h": "", "src/control/cache/b.c": '#include "../a.h"'},
            "control/ is listed after control/cache/",
        ),
        (
            {"src/control/a.c": "void a(void) {}", "src/control/cache/b.c": caller("b", "a")},
            "uses control/a (a)",
        ),
        (
            {"include/usher/kube/a.h": "", "src/base/b.c": '#include "usher/kube/a.h"'},
            "kube/ is listed after base/",
        ),
        (
            {"include/usher/kube/a.h": "", "src/model/b.c": '#include "usher/kube/a.h"'},
            "model/ may not use kube/",
        ),
        ({"src/base/a.h": "", "src/kube/b.c": '#include "base/a.h"'}, "private to its layer"),
        ({"src/new/a.c": ""}, "docs/architecture.md lacks it"),
        (ring(layout.MAX_CYCLE + 1), "a cycle of 6 modules"),
    ],
)
def test_each_broken_rule_is_named(tmp_path, files, expected):
    (complaint,) = complaints(tmp_path, files)
    assert expected in complaint


@pytest.mark.parametrize("page", ["architecture.md", "internals.md"])
def test_the_files_that_the_docs_name_exist(page):
    names = re.findall(r"`([a-z_/]+/[a-z_]+\.[ch])`", (ROOT / "docs" / page).read_text())
    missing = [n for n in names if not any((ROOT / top / n).exists() for top in ("src", "include"))]
    assert names
    assert not missing
