"""The command line of the local cluster."""

import argparse
import contextlib
import os
import subprocess
import sys
from pathlib import Path

import yaml

from . import cluster, crds
from .autoscaler.by_flavor import autoscaler_by_flavor
from .demo import demo
from .kinds import ProvisioningRequest
from .process import ClusterError, tethered
from .usher import ROOT, Usher


def run(args: argparse.Namespace) -> int:
    settings = yaml.safe_load(args.config.read_text()) if args.config else None
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(cluster.control_plane(args.bare))
        env = os.environ | plane.variables()
        daemon = None
        if args.autoscaler:
            crds.install(plane.api, [ProvisioningRequest])
        if not args.no_usher:
            usher = Usher(plane, args.usher, [f"--log-level={args.log_level}"])
            daemon = stack.enter_context(cluster.running(usher, settings)).process
            assert daemon
            env |= {"USHER_PID": str(daemon.pid), "USHER_LOG": str(daemon.log)}
        if not args.bare:
            nodes = stack.enter_context(cluster.workers(plane))
            if args.autoscaler:
                stack.enter_context(autoscaler_by_flavor(plane.api, nodes))
        status = subprocess.run(tethered(args.command), env=env, check=False).returncode
        if status and daemon and daemon.status is None:
            print(daemon.failure("is running, but the command failed"), file=sys.stderr)
    return status


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.cluster")
    commands = parser.add_subparsers(required=True)
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--usher", type=Path, default=ROOT / "build/usher", help="the binary")

    summary = "play the lab and, on a terminal, stay up until Ctrl-C"
    player = commands.add_parser("demo", parents=[common], help=summary, description=summary)
    player.set_defaults(action=lambda args: demo(args.usher, args.story or "lab", args.postgres))
    stories = player.add_mutually_exclusive_group()
    for story, text in (
        ("busy", "five busy teams in place of the lab"),
        ("policies", "limits per user, a Budget and a maintenance in place of the lab"),
    ):
        stories.add_argument(
            f"--{story}", dest="story", action="store_const", const=story, help=text
        )
    player.add_argument("--postgres", action="store_true", help="copy job history to PostgreSQL")

    summary = "run a command with KUBECONFIG, USHER_PID and USHER_LOG set for a fresh cluster"
    runner = commands.add_parser("run", parents=[common], help=summary, description=summary)
    runner.set_defaults(action=run)
    size = runner.add_mutually_exclusive_group()
    size.add_argument("--bare", action="store_true", help="no controllers, scheduler or nodes")
    size.add_argument("--autoscaler", action="store_true", help="add nodes for each ResourceFlavor")
    runner.add_argument("--no-usher", action="store_true", help="install nothing")
    runner.add_argument("--config", type=Path, help="settings to merge into the shipped ones")
    runner.add_argument("--log-level", default="info", help="Usher's log level")
    runner.add_argument("command", nargs="+", help="after --, the command and its arguments")
    args = parser.parse_args()
    if getattr(args, "autoscaler", False) and args.no_usher:
        parser.error("--autoscaler needs the ResourceFlavors that --no-usher leaves out")
    return args


def main() -> int:
    args = parse_arguments()
    cluster.interrupt_on_signals()
    try:
        return args.action(args) or 0
    except KeyboardInterrupt:
        return 130
    except (ClusterError, OSError) as error:
        print(error, file=sys.stderr)
        return 1


sys.exit(main())
