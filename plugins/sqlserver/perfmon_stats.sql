-- @counters is names between bars. Type 1073939712 is the base of a ratio or an average.
SELECT /* tidemark:perfmon_stats */ c.object_name, c.counter_name, c.instance_name, c.cntr_value, c.cntr_type
FROM sys.dm_os_performance_counters AS c
WHERE (c.cntr_type = 1073939712 OR CHARINDEX(N'|' + RTRIM(c.counter_name) + N'|' COLLATE Latin1_General_CI_AS, @counters) > 0)
  AND (@all_instances = 1 OR c.instance_name IS NULL OR c.instance_name IN (N'', N'_Total'));
