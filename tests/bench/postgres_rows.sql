-- Fills Usher's tables with :n jobs of 1,000 users in 100 namespaces, over 400 days.
-- The views do not read usher_runs, so it stays empty.
SET work_mem = '256MB';
SET maintenance_work_mem = '512MB';
SELECT setseed(0.5);

-- A few users submit the most.  Each has a home namespace, a second one, and a favourite flavor.
-- The ClusterQueue "retired" had most jobs of the first 100 days, and has the very last.
CREATE TEMPORARY TABLE made AS
SELECT i, ended, ended - seconds * interval '1 second' AS started, seconds, gpus,
    'user-' || person || '@example.org' AS user_name,
    'team-' || team AS namespace,
    CASE WHEN random() < 0.85 THEN 'main' ELSE 'low' END AS local_queue,
    CASE WHEN i < :n / 4 AND random() < 0.6 OR i = :n THEN 'retired' ELSE 'queue-' || team / 5 END
        AS cluster_queue,
    (ARRAY['a100', 'h100', 'l4'])[1 + (person + (random() < 0.15)::integer) % 3] AS flavor,
    (ARRAY['Job', 'PyTorchJob', 'Pod', 'JobSet', 'RayJob'])[1 + floor(5 * random() ^ 4)] AS kind,
    (ARRAY['Succeeded', 'Failed', 'Deleted', 'TimeLimit'])[1 + floor(4 * random() ^ 6)] AS result,
    CASE WHEN random() < 0.1 THEN 'train' ELSE 'sweep-' || left(md5(i::text), 12) END AS name,
    md5(i::text)::uuid::text AS uid
FROM (SELECT *, (person + 37 * (random() < 0.1)::integer) % 100 AS team
    FROM (SELECT i, floor(1000 * random() ^ 2)::integer AS person,
            date_trunc('second', now() - interval '400 days' * (1 - i / :n::float8)) AS ended,
            ceil(36000 * random() ^ 4)::integer AS seconds, 1 << floor(4 * random())::integer AS gpus
        FROM generate_series(1, :n) AS i) AS drawn OFFSET 0) AS drawn;

INSERT INTO usher_job_groups (namespace, user_name, local_queue, cluster_queue, kind, result,
    jobs, first_ended, last_ended)
SELECT namespace, user_name, local_queue, cluster_queue, kind, result,
    count(*), min(ended), max(ended)
FROM made GROUP BY 1, 2, 3, 4, 5, 6;
ANALYZE made, usher_job_groups;

-- The indexes are built afterwards, which is many times faster.
CREATE TEMPORARY TABLE indexes AS
SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'usher_jobs_by_%';
SELECT 'DROP INDEX ' || indexname FROM indexes \gexec
ALTER TABLE usher_jobs DROP CONSTRAINT usher_jobs_pkey CASCADE;

SET enable_mergejoin = off;  -- A hash join leaves the jobs in the order of their ends.
INSERT INTO usher_jobs (workload_uid, workload, namespace, kind, name, uid, user_name, local_queue,
    cluster_queue, priority, submitted, ended, result, requests, pods, wait_seconds, run_seconds,
    group_id, revision, record)
SELECT uid, 'job-' || name || '-' || i, namespace, kind, name, uid, user_name, local_queue,
    cluster_queue, 0, started, ended, result,
    jsonb_build_object('cpu', 8, 'memory', 1::bigint << 36, 'nvidia.com/gpu', gpus), 1, 0, seconds,
    group_id, 4,
    concat_ws(' ', end_second * 1000000, result, '-', namespace, kind, name, uid,
        'job-' || name || '-' || i, uid, user_name, local_queue, cluster_queue, 0,
        (end_second - seconds) * 1000000, '0 0 0 1',
        '[{"name":"main","count":1,"template":{"spec":{"containers":[{"resources":{}}]}}}]',
        '3 cpu 8 memory 68719476736 nvidia.com/gpu', gpus,
        1, end_second - seconds, end_second - seconds, end_second, cluster_queue,
        '- 0 - - - - - - - 0 0 3', flavor, 'cpu 8', flavor, 'memory 68719476736',
        flavor, 'nvidia.com/gpu', gpus)
FROM made JOIN usher_job_groups USING (namespace, user_name, local_queue, cluster_queue, kind, result),
    LATERAL (SELECT date_part('epoch', ended)::bigint) AS times (end_second);

ALTER TABLE usher_jobs ADD PRIMARY KEY (workload_uid);
SELECT indexdef FROM indexes \gexec

INSERT INTO usher_daily_usage
SELECT day, user_name, namespace, local_queue, cluster_queue, flavor, resource, hours
FROM (SELECT ended::date AS day, user_name, namespace, local_queue, cluster_queue, flavor,
        sum(seconds) / 3600.0 AS job_hours, sum(seconds * gpus) / 3600.0 AS gpu_hours
    FROM made GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1) AS days,
    LATERAL (VALUES ('cpu', 8 * job_hours), ('memory', 68719476736 * job_hours),
        ('nvidia.com/gpu', gpu_hours)) AS used (resource, hours);

DROP TABLE made;
VACUUM ANALYZE usher_jobs, usher_job_groups, usher_daily_usage, usher_monthly_usage;
