"""`kubectl usher`, through real kubectl, for a user who has only the batch user's role."""

import json
import os
import re
import subprocess

from tests.cluster import programs

from .views import token_of, user_of

# All that a terminal would obey, but the end of a line.
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def install(binary, directory):
    for name in ("kubectl-usher", "kubectl_complete-usher"):
        (directory / name).symlink_to(binary.resolve())


def table(text):
    """The rows of a table, each cut where the headers begin."""
    header, *lines = text.splitlines()
    starts = [match.start() for match in re.finditer(r"\S+", header)]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    return [{header[a:b].strip(): line[a:b].rstrip() for a, b in spans} for line in lines]


def fields(text):
    """The labelled fields at the top of an explanation, in order, each on one line."""
    unwrapped = re.sub(r"\n +", " ", text.split("\n\n")[0])
    return dict(re.split(": +", line, maxsplit=1) for line in unwrapped.splitlines())


def column(text, header="NAME"):
    return [row[header] for row in table(text)]


class User:
    """Their kubeconfig's context has the team's namespace; the context "lost" has none."""

    def __init__(self, plane, binary, team, directory, *role, **scope):
        self.viewer = user_of(plane, team, *role, **scope)
        self.kubeconfig = plane.write_kubeconfig(team.name, token_of(plane, team))
        config = json.loads(self.kubeconfig.read_text())
        context = config["contexts"][0]["context"]
        config["contexts"].append({"name": "lost", "context": dict(context)})
        context["namespace"] = team.name
        self.kubeconfig.write_text(json.dumps(config))
        install(binary, directory)
        self.env = os.environ | plane.variables() | {"KUBECONFIG": str(self.kubeconfig)}
        self.env["PATH"] = f"{directory}{os.pathsep}{self.env['PATH']}"

    def start(self, *args):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [programs.find("kubectl"), *args]
        return subprocess.Popen(command, env=self.env, encoding="utf-8", **pipes)

    def kubectl(self, *args, status=0, stdin=None):
        """Returns standard output and standard error."""
        process = self.start(*args)
        out, err = process.communicate(stdin)
        assert process.returncode == status, out + err
        assert "Sanitizer" not in err
        assert not CONTROLS.search((out + err).replace("\t", "" if "__complete" in args else "\t"))
        return out, err

    def __call__(self, *args):
        return self.kubectl("usher", *args)[0]

    def refused(self, *args, status=1):
        out, err = self.kubectl("usher", *args, status=status)
        assert (out, err[:7]) == ("", "error: ")
        return err

    def completions(self, *words):
        *choices, _ = self.kubectl("__complete", "usher", *words)[0].splitlines()
        return [choice.split("\t")[0] for choice in choices]
