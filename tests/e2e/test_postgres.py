"""Job history in a real PostgreSQL: the same answers as the API server's, and each way to fail."""

import json
import random
import re
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.cluster import job_log, pki
from tests.cluster.api import Kind
from tests.cluster.kinds import ConfigMap, Secret
from tests.cluster.postgres import SETTINGS, postgres
from tests.cluster.usher import NAMESPACE, ROOT, merged
from tests.cluster.wait import wait_for, wait_for_value

from .lanes import expect_nothing_left
from .prometheus import Monitoring, values
from .recorded import expect_stored, held_seconds, record_of, records, used_seconds
from .team import GPU, RUNNING, TIME_LIMIT
from .test_history import sealed
from .test_job_history_store import start_afresh, stored  # noqa: F401
from .views import RBAC, Viewer

MANUAL = (ROOT / "docs/postgres.md").read_text()
DAY = 86400
HOSTILE = "o'Neil\"; DROP TABLE usher_jobs; --\\{a,b}\t\n$1 %41 ü 😀"
USERS = ["ana", "bo", HOSTILE, None]


@pytest.fixture(scope="module")
def server():
    with postgres() as server:
        yield server


@pytest.fixture
def database(api, server, usher, start_afresh):  # noqa: F811
    """An empty one.  The test makes its Secret."""
    expect_nothing_left(api)  # Or an earlier test's jobs could end during this one.
    server.query("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    yield server
    assert server.password not in usher.process.output()
    api.delete(server.secret())


def line(uid, ended, namespace, user="ana", name="train", result="Succeeded", **others):
    """A record as docs/internals.md has it.  Each of its 'runs' is a start and an end."""
    job = {"kind": "Job", "queue": "main", "flavor": "a100", "counted_until": 0} | others
    runs, queue = job.get("runs", [(ended - 3600, ended)]), f"{namespace}-{job['queue']}"
    words = [ended * 10**6, result, None, namespace, job["kind"], name, f"job-{uid}", f"w-{uid}"]
    words += [uid, user, job["queue"], queue, 0, (ended - 5 * DAY) * 10**6, job["counted_until"]]
    words += [0, 0, 1, '[{"name":"main"}]', 1, GPU, 2, len(runs)]
    for start, end in runs:
        eviction = ["Preempted", "InClusterQueue", "north", "Job", "urgent", "north-main"]
        words += [start, start, end, queue, "kubernetes.io/hostname", 2, "n1,n2"]
        words += [*(eviction if end < ended else [None] * 6), 0, 0, 2]
        words += [job["flavor"], GPU, 2, job["flavor"], "cpu", 0.25]
    return job_log.line(*words) + "\n"


def segments(*parts):
    for number, lines in enumerate(parts, 1):
        text = f"usher-jobs 1 {number} full\n{''.join(lines)}"
        metadata = {"labels": {"usher/job-history": "jobs"}}
        yield ConfigMap(
            f"usher-jobs-{number:08}", NAMESPACE, metadata=metadata, binaryData=job_log.packed(text)
        )


def hundred_days(namespaces, n):
    """Records of which many end at the same time."""
    dice, now = random.Random(1), int(time.time())
    for i, ended in enumerate(sorted(now - dice.randrange(1, 100) * DAY for _ in range(n))):
        first_end = ended - dice.randrange(1000, 2 * DAY)
        yield line(
            f"{dice.getrandbits(40):x}-{i}",
            ended,
            dice.choice(namespaces),
            dice.choice(USERS),
            dice.choice(["train", "eval", HOSTILE]),
            dice.choice(["Succeeded", "Succeeded", "Failed", "Deleted"]),
            kind=dice.choice(["Job", "RayJob"]),
            queue=dice.choice(["main", "low"]),
            flavor=dice.choice(["a100", "h100"]),
            runs=[(first_end - 7200, first_end), (first_end + 60, ended)][dice.randrange(3) :],
        )


def day(days_ago):
    return datetime.fromtimestamp(time.time() - days_ago * DAY, UTC).date().isoformat()


def pages(viewer, source, **query):
    """All of the pages, without what may differ between two stores and two moments."""
    found, more = [], {}
    while True:
        answer = viewer(**query, **more)
        assert (answer.pop("source"), answer.pop("problems")) == (source, []), query
        for each in answer["items"] + answer.get("others", []):
            for figure in [each, *each.get("days", [])]:
                if "hours" in figure:
                    figure["hours"] = pytest.approx(figure["hours"], rel=1e-9)
        found.append(answer | {"now": None})
        if "continue" not in answer:
            return found
        more = {"continue": answer["continue"]}


def wait_for_source(api, view="jobhistory"):
    wait_for(lambda: Viewer(api)(view)["source"] == "PostgreSQL", f"PostgreSQL to answer {view}")


def expect_problem(api, text):
    def is_told(view):
        answer = Viewer(api)(view)
        return answer["source"] == "APIServer" and text in " ".join(answer["problems"])

    wait_for(lambda: is_told("jobhistory") and is_told("usage"), f"the problem {text!r}")


def expect_log(usher, text):
    wait_for(lambda: text in usher.process.output(), f"{text!r} in the log")


def gpu_hours(server):
    tables = ("usher_daily_usage", "usher_monthly_usage")
    sums = [f"SELECT round(sum(hours)) FROM {each} WHERE resource = '{GPU}'" for each in tables]
    # One statement sees both tables at one moment, and gives one row if they agree.
    ((total,),) = server.query(" UNION ".join(sums))
    return int(total)


def test_both_stores_give_the_same_answers(api, team, usher, database, start_afresh):  # noqa: F811
    now = int(time.time())
    lines = list(hundred_days([team.name, "north", "south"], 300))
    first, second = (now - 3 * DAY, now - 2 * DAY), (now - DAY, now - 60)
    lines.insert(199, line("twice", first[1], team.name, result="TimeLimit", runs=[first]))
    lines.append(line("twice", second[1], team.name, runs=[first, second], counted_until=first[1]))
    start_afresh(SETTINGS, *segments(lines[:100], lines[100:200], lines[200:]))

    filters = [{}, {"user": HOSTILE}, {"user": "(unknown)"}, {"user": "nobody"}]
    filters += [{"namespace": team.name, "localQueue": "low"}]
    filters += [{"clusterQueue": f"{team.name}-main"}]
    searches = [each | {"limit": 40} for each in filters]
    searches += [{"result": "failed,TimeLimit", "kind": "rayjob", "limit": 3, "podSets": "true"}]
    searches += [{"name": HOSTILE, "user": "bo", "limit": 7}, {"name": "w-twice"}]
    searches += [{"from": day(50), "to": day(40), "limit": 9}, {"to": "9999-12-31", "limit": 400}]
    whole = {"from": day(110), "to": day(0)}
    sums = [each | whole | {"by": "user,flavor", "per": "month"} for each in filters]
    sums += [whole | {"by": by} for by in ("user", "localQueue")] + [whole | {"daily": "true"}]
    sums += [whole | {"by": by, "per": per} for by in ("user", "flavor") for per in ("day", "week")]
    sums += [{"from": day(75), "to": day(9), "by": "user,clusterQueue"}]
    queries = [{"view": "jobhistory"} | each for each in searches]
    queries += [{"view": "usage"} | each for each in sums]
    cases = [(Viewer(api, scope), query) for scope in (None, team.name) for query in queries]

    # Until there is a Secret, the API server answers.
    def from_the_api_server(viewer):
        def view(**query):
            answer = viewer(**query)
            assert "usher-postgres does not exist" in answer["problems"].pop()
            return answer

        return view

    expect_problem(api, "does not exist")
    with ThreadPoolExecutor(4) as pool:
        expected = list(
            pool.map(lambda c: pages(from_the_api_server(c[0]), "APIServer", **c[1]), cases)
        )
        api.create(database.secret(database.uri + "\n"))
        wait_for_source(api)
        answers = pool.map(lambda case: pages(case[0], "PostgreSQL", **case[1]), cases)
        for (viewer, query), answer, wanted in zip(cases, answers, expected, strict=True):
            assert answer == wanted, (viewer.namespace, query)
            assert bool(answer[0]["items"]) != (query.get("user") == "nobody"), query

    everything = Viewer(api)("jobhistory", limit=1000)["items"]
    columns = "workload_uid, name, user_name, result, run_seconds, count(number)"
    rows = f"SELECT {columns} FROM usher_jobs LEFT JOIN usher_runs USING (workload_uid) GROUP BY 1"
    fields = ("workloadUID", "name", "user", "result", "runSeconds")
    assert len(everything) == 301
    assert sorted(database.query(rows)) == sorted(
        [*(str(each[field]) for field in fields), str(len(each["runs"]))] for each in everything
    )
    assert gpu_hours(database) == round(held_seconds(everything)[GPU] / 3600)

    *examples, deletion = re.findall(r"```sql\n(.*?)```", MANUAL.partition("## Queries")[2], re.S)
    assert len(examples) == 3 and all(database.query(each) for each in examples)
    before = gpu_hours(database)
    database.query(deletion.replace("3 years", "50 days"))
    assert 100 < len(Viewer(api)("jobhistory", limit=1000)["items"]) < 200
    assert gpu_hours(database) == before

    # What the database notes of each group's last job no longer holds after a deletion.
    database.query("DELETE FROM usher_jobs WHERE ended > now() - interval '40 days'")
    rest = Viewer(api)("jobhistory", limit=1000)["items"]
    failed = [each for each in rest if each["result"] == "Failed"]
    assert len(failed) > 2
    assert Viewer(api)("jobhistory", result="Failed", limit=2)["items"] == failed[:2]

    # Damaged records do not make a page the last.
    damaged = ", ".join(f"'{each['workloadUID']}'" for each in rest[:-3])
    database.query(f"UPDATE usher_jobs SET record = 'a' WHERE workload_uid IN ({damaged})")
    answer = Viewer(api)("jobhistory", limit=2)
    assert answer["items"] == rest[-3:-1] and "is damaged" in answer["problems"][0]
    assert Viewer(api)("jobhistory", **{"continue": answer["continue"]})["items"] == rest[-1:]

    database.query("DELETE FROM usher_daily_usage WHERE user_name <> 'bo'")
    assert {each["user"] for each in Viewer(api)("usage", by="user", **whole)["items"]} == {"bo"}

    described = "SELECT column_name FROM information_schema.columns WHERE table_name = 'usher_{}'"
    for table in ("jobs", "runs", "daily_usage"):
        section = MANUAL.partition(f"### usher_{table}\n")[2].partition("\n#")[0]
        assert all(f"`{name}`" in section for (name,) in database.query(described.format(table)))


def test_jobs_go_on_and_are_copied_once_though_the_database_dies_and_hangs(
    api,
    plane,
    team,
    usher,
    database,
    start_afresh,  # noqa: F811
):
    def lag():
        return values(monitoring.scrape(), "usher_postgres_lag_seconds")[0]

    def expect_rows(*rows):
        statement = "SELECT name, result FROM usher_jobs ORDER BY name"
        wait_for_value(lambda: database.query(statement), [row.split() for row in rows])

    monitoring = Monitoring(plane, usher)
    api.create(database.secret())
    start_afresh(SETTINGS)
    team.queue({"cpu": 2})
    team.submit("limited", labels={TIME_LIMIT: "1"})
    record_of(team, "limited", "TimeLimit")
    wait_for_source(api)
    expect_rows("limited TimeLimit")

    database.kill()
    team.submit("while-dead")
    team.finish("while-dead")
    record_of(team, "while-dead", "Succeeded")
    expect_problem(api, "cannot be queried")
    expect_log(usher, "cannot copy job history to PostgreSQL")
    assert lag() > 0
    database.start()

    with database.hung(), ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(Viewer(api), "usage") for _ in range(3)]
        team.api.patch(team.workload("limited"), {"spec": {"active": True}})
        team.submit("while-hung")
        team.expect(**{"while-hung": RUNNING})
        assert all("in time" in each.result()["problems"][0] for each in waiting)
        team.finish("while-hung")
        wait_for(lambda: len(record_of(team, "limited", "TimeLimit")["runs"]) == 2, "a second run")

    expect_rows("limited TimeLimit", "while-dead Succeeded", "while-hung Succeeded")
    assert database.query("SELECT count(*) FROM usher_runs") == [["4"]]
    ((copied,),) = database.query("SELECT sum(hours) * 3600 FROM usher_daily_usage")
    assert {"cpu": float(copied)} == pytest.approx(held_seconds(records(team)))
    wait_for_value(lag, 0)
    expect_stored(team)


def test_answers_have_what_is_not_copied_yet(api, team, usher, database, start_afresh):  # noqa: F811
    now = int(time.time())
    first, second = (now - 7200, now - 3600), (now - 1800, now)
    old = [line("twice", first[1], team.name, result="TimeLimit", runs=[first])]
    old += [line("damaged", now - 1, team.name, name="damaged")]
    api.create(database.secret())
    start_afresh(SETTINGS, *segments(old))
    wait_for_source(api)

    # From now on Usher can read the tables, and not write to them.
    database.query("REVOKE INSERT ON usher_jobs FROM usher")
    (segment,) = stored(api, "jobs")
    text = "".join(f"{each}\n" for each in job_log.lines_of(segment))
    text = text.replace(old[1], "")  # So the segment is as long as before.
    text += line("twice", now, team.name, runs=[first, second], counted_until=first[1])
    api.patch(segment, {"binaryData": job_log.packed(text)})
    team.queue()
    team.submit("running")
    ended = 0.25 * (3600 + 1800 + 3600)
    wait_for(lambda: used_seconds(team)["cpu"] > ended + 0.5, "the running job's usage")

    def expect_each_once():
        answer = Viewer(api)("jobhistory")
        assert answer["source"] == Viewer(api)("usage")["source"] == "PostgreSQL"
        found = [(each["workloadUID"], each["result"]) for each in answer["items"]]
        assert found == [("twice", "Succeeded"), ("damaged", "Succeeded")]
        assert used_seconds(team)[GPU] == pytest.approx(2 * (3600 + 1800 + 3600))

    expect_each_once()
    database.query("GRANT INSERT ON usher_jobs TO usher")
    wait_for_value(lambda: gpu_hours(database), 5)
    expect_each_once()

    database.query("UPDATE usher_jobs SET record = E'a\\nb' WHERE name = 'damaged'")
    answer = Viewer(api)("jobhistory")
    assert [each["workloadUID"] for each in answer["items"]] == ["twice"]
    assert "workload_uid damaged" in answer["problems"][0]


def test_a_late_database_gets_the_sums_and_a_refused_record_stops_no_other(
    api,
    plane,
    team,
    usher,
    database,
    start_afresh,  # noqa: F811
):
    now, today = int(time.time()), int(time.time()) // DAY * DAY
    span = f"{(today - 9 * DAY) * 10**6} {(today - 8 * DAY) * 10**6}"
    text = f"usher-usage 1\nday closed {span}\nP any {GPU}\nL {team.name} main in old h0=1\n"
    released = ConfigMap("usher-usage-day-old", NAMESPACE, data={"record": sealed(text)})
    parts = [
        [line(f"{a}{b}", now - 100 + 10 * a + b, team.name) for b in range(3)] for a in range(3)
    ]
    few = {"jobHistory": {"maxRecords": 6}}
    start_afresh(few, released, *segments(*parts))
    wait_for_value(lambda: len(stored(api, "jobs")), 2)

    # The segments stay until they are copied, though there are now too many.
    usher.restart(merged(SETTINGS, {"jobHistory": {"maxRecords": 1}}))
    expect_log(usher, "does not exist")
    assert len(stored(api, "jobs")) == 2
    api.create(database.secret())
    wait_for_source(api, "usage")
    wait_for_value(lambda: len(stored(api, "jobs")), 1)
    answer = Viewer(api)("jobhistory")
    assert len(answer["items"]) == 6 and answer["since"] == answer["items"][-1]["ended"]
    assert gpu_hours(database) == 24 + 9 * 2

    database.query("ALTER TABLE usher_jobs ADD CONSTRAINT picky CHECK (name <> 'refused')")
    more = [line(name, now, team.name, name=name) for name in ("before", "refused", "a\0", "after")]
    *_, segment, fifth = segments(
        *parts, [each.replace("%00", "%C0%80%FF") for each in more], parts[2]
    )
    api.create(segment)
    wait_for_value(lambda: gpu_hours(database), 24 + 13 * 2)
    ((uid, error),) = database.query("SELECT workload_uid, error FROM usher_refused_jobs")
    assert uid == "refused" and "picky" in error
    answer = Viewer(api)("jobhistory")
    assert len(answer["items"]) == 9 and "usher_refused_jobs has 1" in answer["problems"][0]
    assert Viewer(api, "default")("jobhistory")["problems"] == []
    monitoring = Monitoring(plane, usher)
    wait_for_value(lambda: values(monitoring.scrape(), "usher_postgres_refused_records"), [1])

    # The fifth segment repeats the third, which the database knows.
    database.query("ALTER TABLE usher_jobs DROP CONSTRAINT picky")
    database.query("UPDATE usher_refused_jobs SET error = NULL")
    api.create(fifth)
    wait_for_value(lambda: database.query("SELECT count(*) FROM usher_jobs"), [["10"]])
    assert gpu_hours(database) == 24 + 13 * 2
    assert Viewer(api)("jobhistory")["problems"] == []


def test_a_wrong_secret_or_newer_tables_are_named_and_do_no_harm(
    api,
    plane,
    team,
    usher,
    database,
    start_afresh,  # noqa: F811
    tmp_path,
):
    def use(uri, **more):
        api.apply(Secret("accounting", NAMESPACE, stringData={"uri": uri, **more}))

    for command in re.findall(r"^kubectl (.* create role.*)", MANUAL, re.M):
        plane.kubectl(*shlex.split(command.replace("NAME", "accounting")))
    settings = {"jobHistory": {"postgres": {"secretName": "accounting"}}}
    start_afresh(settings, *segments([line("one", int(time.time()), team.name)]))

    password, place = database.password, database.uri.partition("@")[2]
    for uri, problem in {
        f"host=db password={password}": "must look like postgresql://",
        f"postgresql://usher:a@{password}@{place}": "write %40",
        f"postgresql://usher:{password}%zz@{place}": "is malformed",
        f"postgresql://usher:{password}/a@{place}": "write %2F",
        f"postgresql://usher@{place}&password={password}": "where it is no parameter",
        f"postgresql://usher:x{password}/usher": "port that is not a number",
        f"postgresql://usher:x{password}@{place}": "cannot be queried",
    }.items():
        use(uri)
        expect_problem(api, problem)
        assert password not in json.dumps(Viewer(api)("jobhistory"))
    expect_log(usher, "password authentication failed")

    authority = pki.authority(tmp_path, "authority")
    database.serve_tls(pki.issue(authority, "server", "subjectAltName=IP:127.0.0.1"))
    use(database.uri, **{"ca.crt": pki.authority(tmp_path, "other").certificate.read_text()})
    expect_log(usher, "certificate verify failed")
    use(database.uri, **{"ca.crt": authority.certificate.read_text()})
    wait_for_source(api)

    # An empty database takes the place of this one.
    database.query("DROP SCHEMA IF EXISTS other CASCADE; CREATE SCHEMA other")
    use(f"{database.uri}?options=-csearch_path%3Dother")
    copies = "SELECT count(*) FROM pg_tables WHERE tablename = 'usher_jobs'"
    wait_for_value(lambda: database.query(copies), [["2"]])
    assert database.query("SELECT workload_uid FROM other.usher_jobs") == [["one"]]

    database.query("UPDATE usher_schema SET version = 2; DELETE FROM usher_segments")
    use(database.uri)
    expect_problem(api, "a newer release")
    wait_for(lambda: re.search(r"cannot copy .* version 2", usher.process.output()), "the error")
    assert database.query("TABLE usher_schema; TABLE usher_segments") == [["2"]]

    api.delete(Secret("accounting", NAMESPACE))
    expect_problem(api, "does not exist")
    for kind in ("Role", "RoleBinding"):
        api.delete(Kind(f"{RBAC}/v1", kind)("usher-postgres", NAMESPACE))
