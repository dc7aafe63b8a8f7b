"""The command line of the local cluster."""

import argparse
import contextlib
import os
import subprocess
import sys
from pathlib import Path

import yaml

from . import cluster
from .demo import demo
from .process import ClusterError, tethered
from .usher import ROOT, Usher


def run(args: argparse.Namespace) -> int:
    settings = yaml.safe_load(args.config.read_text()) if args.config else None
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(cluster.control_plane(args.bare))
        env = os.environ | plane.variables()
        daemon = None
        if not args.no_usher:
            usher = Usher(plane, args.usher, [f"--log-level={args.log_level}"])
            daemon = stack.enter_context(cluster.running(usher, settings)).process
            assert daemon
            env |= {"USHER_PID": str(daemon.pid), "USHER_LOG": str(daemon.log)}
        if not args.bare:
            stack.enter_context(cluster.workers(plane))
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
    runner.add_argument("--bare", action="store_true", help="no controllers, scheduler or nodes")
    runner.add_argument("--no-usher", action="store_true", help="install nothing")
    runner.add_argument("--config", type=Path, help="settings to merge into the shipped ones")
    runner.add_argument("--log-level", default="info", help="Usher's log level")
    runner.add_argument("command", nargs="+", help="after --, the command and its arguments")
    return parser.parse_args()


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
