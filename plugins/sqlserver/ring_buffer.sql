SELECT /* tidemark:ticks */
       SYSDATETIMEOFFSET() AS now, ms_ticks AS ticks,
       sqlserver_start_time AS start_time, sqlserver_start_time_ms_ticks AS start_ticks
FROM sys.dm_os_sys_info;

SELECT /* tidemark:ring_buffer */ [timestamp] AS tick, record
FROM sys.dm_os_ring_buffers
WHERE ring_buffer_type = @ring_buffer_type AND [timestamp] >= @from_tick;
