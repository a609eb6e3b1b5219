-- Each hour's waits, without the idle ones, ranked by time.
-- reads: wait_stats
SELECT servers.name AS server, w.hour,
       rank() OVER (PARTITION BY servers.name, w.hour ORDER BY w.wait_ms DESC) AS rank,
       w.wait_type, w.wait_ms, 100 * CAST(w.wait_ms AS float8) / CAST(sum(w.wait_ms) OVER (PARTITION BY servers.name, w.hour) AS float8) AS percent,
       w.waits, CAST(w.wait_ms AS float8) / nullif(w.waits, 0) AS mean_ms, w.signal_ms, w.server_id
FROM (
    SELECT server_id, date_trunc('hour', collection_time) AS hour, wait_type, CAST(sum(wait_time_ms_delta) AS bigint) AS wait_ms,
           CAST(sum(waiting_tasks_count_delta) AS bigint) AS waits, CAST(sum(signal_wait_time_ms_delta) AS bigint) AS signal_ms
    FROM wait_stats
    GROUP BY 1, 2, 3
    HAVING sum(wait_time_ms_delta) > 0
) AS w
JOIN servers ON servers.server_id = w.server_id
