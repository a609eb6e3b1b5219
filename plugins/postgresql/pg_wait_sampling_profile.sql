-- The extension also counts idle processes, and cannot tell an idle session from one that waits for its client.
SELECT coalesce(event_type, 'CPU'), coalesce(event, 'CPU'), coalesce(queryid, 0), sum(count)::int8
FROM {{schema}}.pg_wait_sampling_get_profile()
WHERE event_type IS DISTINCT FROM 'Activity' AND event IS DISTINCT FROM 'ClientRead'
GROUP BY 1, 2, 3
