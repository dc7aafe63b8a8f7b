"""Users who ask about objects before they apply them."""

import json

import pytest
import yaml

from .plugin import User


class Asking(User):
    """Gives each command its objects on standard input."""

    def ask(self, command, *objects, flags=(), status=0):
        """Returns standard output and standard error."""
        text = yaml.safe_dump_all(objects)
        return self.kubectl("usher", command, "-f", "-", *flags, stdin=text, status=status)

    def answer(self, command, *objects):
        return json.loads(self.ask(command, *objects, flags=["-ojson"])[0])

    def apply(self, *objects):
        self.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(objects))


def job_names(items):
    return {item["job"]["name"] for item in items}


def fields(text):
    """The labelled fields of an explanation, each with its lines joined."""
    found = {}
    for line in text.split("\n\n")[0].splitlines():
        if line[0] != " ":
            label, _, line = line.partition(":")
        found[label] = f"{found.get(label, '')} {line.strip()}".strip()
    return found


@pytest.fixture
def researcher(plane, binary, team, tmp_path):
    return Asking(plane, binary, team, tmp_path)


@pytest.fixture
def admin(plane, binary, new_team, tmp_path_factory):
    directory = tmp_path_factory.mktemp("admin")
    return Asking(plane, binary, new_team(), directory, "kueue-batch-admin-role", cluster_wide=True)
