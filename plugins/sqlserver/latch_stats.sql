-- Classes with no waits yet are read too, so that their first waits have a baseline.
SELECT /* tidemark:latch_stats */ RTRIM(l.latch_class) AS latch_class, l.waiting_requests_count, l.wait_time_ms, l.max_wait_time_ms
FROM sys.dm_os_latch_stats AS l;
