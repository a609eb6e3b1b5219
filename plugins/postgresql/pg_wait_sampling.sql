-- One sample of what the working processes wait for.
SELECT coalesce(wait_event_type, 'CPU'), coalesce(wait_event, 'CPU'), coalesce({{query_id}}, 0)::int8, count(*)
FROM pg_stat_get_activity(NULL)
-- The other collectors run at this very moment, so their sessions would seem busy all the time.
WHERE pid <> pg_backend_pid() AND application_name IS DISTINCT FROM 'tidemark' AND wait_event_type IS DISTINCT FROM 'Activity'
  AND (state = 'active' AND backend_type <> 'walsender' OR state IS NULL AND wait_event_type IN ('IO', 'IPC', 'Lock', 'LWLock', 'BufferPin'))
GROUP BY 1, 2, 3
