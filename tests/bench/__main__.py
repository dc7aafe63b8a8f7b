"""Measures Usher, and a peer if one is given, and prints a table."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cluster import cluster
from tests.cluster.peer import Peer
from tests.cluster.process import ClusterError
from tests.cluster.usher import INSTALL, ROOT, Usher

from . import api_limit, daemon, devices, history, plot, postgres
from .report import BASELINE, LIMIT, PEER, USHER, Figures, Report, Row
from .testbed import ManagerMaker

PARTS = (
    "load",
    "scale",
    "friction",
    "history",
    "scheduler",
    "pods",
    "devices",
    "webhook",
    "postgres",
)
BUILD = ROOT / "build"


def numbers(text: str) -> list[int]:
    return sorted(int(word) for word in text.split(","))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m tests.bench",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    add("--usher", type=Path, default=BUILD / "usher", help="the binary")
    add("--peer", type=Path, nargs=2, metavar=("BINARY", "MANIFESTS"), help="another manager")
    add("--baseline", metavar="REVISION", help="an earlier Usher, built from the git history")
    add("--jobs", type=int, default=1000, help="in a burst; scale and friction have a third")
    add("--backlog", type=int, default=5000, help="jobs that wait in load")
    add("--records", type=int, default=100000, help="of job history, in the part history")
    add("--nodes", type=int, default=10000, help="of 8 devices each, in the part devices")
    add("--depths", type=numbers, default="500,5000,50000", help="the backlogs of scale")
    add("--peer-depth", type=int, default=5000, help="the deepest of them that a peer gets")
    add("--postgres-records", type=int, default=5_000_000, help="1.4 kB of /tmp each")
    add("--cache-checks", action="store_true", help="leave the API server's on in scale too")
    return parser.parse_args()


def build_revision(revision: str, tree: Path) -> None:
    """Unpacks the project as it was at `revision` into `tree`, and builds the program there."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", revision])
    subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", tree, "build/usher"], check=True)


def managers(args: argparse.Namespace, tree: Path) -> dict[str, ManagerMaker]:
    makers: dict[str, ManagerMaker] = {USHER: lambda plane: Usher(plane, args.usher)}
    if args.peer:
        makers[PEER] = lambda plane: Peer(plane, *args.peer)
    if args.baseline:
        build_revision(args.baseline, tree)
        makers[BASELINE] = lambda plane: Usher(
            plane, tree / "build/usher", overlay=tree / INSTALL.relative_to(ROOT)
        )
    return makers


def program(name: str) -> Figures:
    """A benchmark in C prints a label, a value and a unit on each line, with tabs between."""
    output = subprocess.run([BUILD / "bench" / name], stdout=subprocess.PIPE, text=True, check=True)
    for line in output.stdout.splitlines():
        label, value, unit = line.split("\t")
        yield Row(label, unit), float(value)


def run(args: argparse.Namespace, makers: dict[str, ManagerMaker], report: Report) -> None:
    if "load" in args.only:
        for column, make in makers.items():
            report.collect("Load", column, daemon.load(make, args.jobs, args.backlog))
        report.collect("Load", LIMIT, api_limit.measure(args.jobs))
    if "scale" in args.only:
        for column, make in makers.items():
            depths = [each for each in args.depths if column != PEER or each <= args.peer_depth]
            if depths:
                figures = daemon.scale(make, args.jobs // 3, depths, args.cache_checks)
                report.collect("Scale", column, figures)
        (BUILD / "backlog.svg").write_text(plot.draw(report.sections["Scale"], args.depths))
    if "friction" in args.only:
        for column, make in makers.items():
            report.collect("Friction", column, daemon.friction(make, args.jobs // 3))
    if "history" in args.only:
        report.collect("Job history", USHER, history.costs(makers[USHER], args.jobs))
        figures = history.full_store(makers[USHER], args.jobs, args.records)
        report.collect("Job history", USHER, figures)
    if "scheduler" in args.only:
        report.collect("The scheduler alone", USHER, program("sched"))
        report.collect("Placement", USHER, program("placement"))
    if "pods" in args.only:
        report.collect("Pods", USHER, program("pods"))
    if "devices" in args.only:
        report.collect("Devices, without a cluster", USHER, program("devices"))
        report.collect("Devices", USHER, devices.memory(makers[USHER], args.nodes))
    if "webhook" in args.only:
        report.collect("One review of a new Job", USHER, program("webhook"))
    if "postgres" in args.only:
        report.collect("PostgreSQL", USHER, postgres.measure(makers[USHER], args.postgres_records))


def main() -> int:
    args, report = parse_arguments(), Report()
    cluster.interrupt_on_signals()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            run(args, managers(args, Path(scratch)), report)
        return 0
    except KeyboardInterrupt:
        return 130
    except (ClusterError, OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1
    finally:
        # What was measured before a failure is still worth its minutes.
        print(report.table())
        report.save(BUILD / "bench.json")


sys.exit(main())
