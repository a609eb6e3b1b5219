SELECT /* tidemark:cpu_utilization_azure */ end_time, CAST(avg_cpu_percent AS float) AS cpu_percent
FROM sys.dm_db_resource_stats
WHERE end_time >= @last_sample_time;
