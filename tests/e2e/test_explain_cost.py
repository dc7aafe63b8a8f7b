"""Remedies that harm nobody come first, and each of the others says who pays."""

import pytest

from .explaining import FIFO, PREEMPTS, Asker
from .plugin import User
from .team import WAITING


def by_type(remedies):
    return {each["type"]: each for each in remedies}


def test_a_higher_priority_comes_last_and_names_its_victim_and_whom_it_overtakes(
    plane, binary, new_team, tmp_path
):
    team, other = new_team(Asker), new_team(Asker)
    queue = team.queue({"cpu": 2}, **PREEMPTS)
    other.expect_verdict(other.local_queue(queue), "Active", "True", "Ready")
    team.priority(1)
    team.run("victim", {"cpu": 2}, pod={"terminationGracePeriodSeconds": 600})
    team.submit("ahead", {"cpu": 2})
    other.submit("secret", {"cpu": 2})
    team.expect(ahead=WAITING)
    other.expect(secret=WAITING)
    team.submit("job", {"cpu": 2})
    team.expect(job=WAITING)

    out = " ".join(User(plane, binary, team, tmp_path)("explain", "job").split())
    assert out.index("more cpu in flavor") < out.index("WorkloadPriorityClass")
    assert (
        "That preempts 1 running job (victim), whose work so far is lost. "
        f"That overtakes 2 waiting jobs (ahead, 1 more in ClusterQueue {team.unique('main')}). "
        "The start waits for pods to stop, which may take 10m0s."
    ) in out
    assert "secret" not in out


@pytest.mark.together
def test_passing_or_removing_a_strict_head_says_that_the_head_pays(new_team):
    team = new_team(Asker)
    team.queue({"cpu": 2}, **FIFO)
    team.submit("head", {"cpu": 3})
    team.submit("job")
    remedies = team.explain("Waiting behind")
    costs = {kind: each.get("cost") for kind, each in by_type(remedies).items()}
    assert costs["Quota"] is None
    assert costs["Strategy"] == "That overtakes 1 waiting job (head)."
    assert costs["DeactivateOther"].startswith("That takes 1 waiting job (head) out of the queue")
    harmful = ["cost" in each for each in remedies]
    assert harmful == sorted(harmful)
