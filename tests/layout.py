"""python3 -m tests.layout [FOLDER...]: checks that dependencies in src/ point one way.

The table of folders in docs/architecture.md is the order: a folder may use only those above it.
Within a folder, at most MAX_CYCLE modules may depend on each other in a cycle.

A module is a .c file with its header.  It uses another if it includes its header, or if its object
file refers to one of its symbols.  Includes alone would miss a call through a public header.
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MAX_CYCLE = 5

# A layer's modules share private headers.  Other layers see only those in include/usher/.
LAYER_OF = {"forecast": "sched", "query": "control"}

# The layers that may not use everything above them.
MAY_USE = {"model": {"base"}, "sched": {"base", "model"}, "jobs": {"base", "model"}}

PUBLIC = "usher/"  # The prefix of a public header's name, as it is included.

# For each module, the modules that it uses, and the headers or symbols by which it does.
Uses = dict[str, dict[str, list[str]]]


def read_order(root: Path) -> list[str]:
    section = (root / "docs/architecture.md").read_text().partition("\n## Folders\n")[2]
    return re.findall(r"^\| `(\S+)/` \|", section.partition("\n## ")[0], re.M)


def read_includes(root: Path, uses: Uses) -> None:
    bases = (root / "src", root / "include")
    for base in bases:
        for path in sorted(base.rglob("*.[ch]")):
            used = uses[str(path.relative_to(base).with_suffix(""))]
            for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
                found = [each / name for each in (path.parent, *bases) if (each / name).exists()]
                header = found[0].resolve()
                home = next(each for each in bases if header.is_relative_to(each))
                used[str(header.relative_to(home).with_suffix(""))].append(name)


def read_symbols(root: Path, objects: Path, uses: Uses) -> None:
    modules = [each.relative_to(root / "src") for each in sorted((root / "src").rglob("*.c"))]
    names = [str(each.with_suffix(".o")) for each in modules]
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *names]
    listing = subprocess.check_output(command, cwd=objects / "src", text=True)
    rows = re.findall(r"^(.+)\.o: (\S+) (\w)", listing, re.M)
    definers = {symbol: module for module, symbol, kind in rows if kind != "U"}
    for module, symbol, kind in rows:
        if kind == "U" and symbol in definers:
            uses[module][definers[symbol]].append(symbol)


def folder_of(module: str) -> str:
    return str(PurePosixPath(module.removeprefix(PUBLIC)).parent)


def layer_of(module: str) -> str:
    top = folder_of(module).partition("/")[0]
    return LAYER_OF.get(top, top)


def objection(user: str, used: str, by: list[str], order: list[str]) -> str | None:
    """Why `user` may not use `used`, if it may not."""
    layer, other = layer_of(user), layer_of(used)
    if layer != other and other not in MAY_USE.get(layer, {other}):
        return f"{layer}/ may not use {other}/"
    is_private = not used.startswith(PUBLIC) and any(each.endswith(".h") for each in by)
    if is_private and (layer != other or user.startswith(PUBLIC)):
        return "that header is private to its layer"
    if layer == other and used.startswith(PUBLIC):
        return None  # It declares what several folders define, and the symbols tell which.
    if order.index(folder_of(used)) > order.index(folder_of(user)):
        return f"{folder_of(used)}/ is listed after {folder_of(user)}/"
    return None


def reachable(uses: Uses, start: str) -> set[str]:
    seen, todo = {start}, [start]
    while todo:
        new = uses.get(todo.pop(), {}).keys() - seen
        seen |= new
        todo += new
    return seen


def cycles(uses: Uses) -> set[tuple[str, ...]]:
    """The groups of modules in which each depends on every other."""
    reach = {module: reachable(uses, module) for module in uses}
    return {tuple(sorted(b for b in reach[a] if a in reach.get(b, ()))) for a in uses}


def complaints(root: Path, objects: Path) -> Iterator[str]:
    order = read_order(root)
    uses: Uses = defaultdict(lambda: defaultdict(list))
    read_includes(root, uses)
    read_symbols(root, objects, uses)

    folders = {folder_of(module) for module in uses}
    for folder in sorted(folders - set(order)):
        yield f"{folder}/: the table of folders in docs/architecture.md lacks it"
    for folder in sorted(set(order) - folders):
        yield f"{folder}/: docs/architecture.md lists it, but it has no C files"
    for user in uses:
        for used, by in uses[user].items():
            listed = {folder_of(user), folder_of(used)} <= set(order)
            if listed and (cause := objection(user, used, by, order)):
                yield f"{user}: uses {used} ({', '.join(by)}), but {cause}"
    for cycle in sorted(cycles(uses)):
        if len(cycle) > MAX_CYCLE:
            yield f"{cycle[0]}: is in a cycle of {len(cycle)} modules: {' '.join(cycle)}"


def main() -> None:
    root = Path(__file__).resolve().parents[1]
    chosen = tuple(sys.argv[1:]) or ("",)
    found = [each for each in complaints(root, root / "build/asan") if each.startswith(chosen)]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
