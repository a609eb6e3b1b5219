SELECT /* tidemark:spinlock_stats */
       s.name, SUM(s.collisions) AS collisions, SUM(s.spins) AS spins, SUM(s.sleep_time) AS sleep_time_ms, SUM(CAST(s.backoffs AS bigint)) AS backoffs
FROM sys.dm_os_spinlock_stats AS s
GROUP BY s.name;
