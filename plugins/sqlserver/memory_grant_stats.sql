SELECT /* tidemark:memory_grant_stats */
       s.pool_id, s.resource_semaphore_id, s.target_memory_kb, s.total_memory_kb, s.available_memory_kb, s.granted_memory_kb,
       s.used_memory_kb, s.grantee_count, s.waiter_count, s.timeout_error_count, s.forced_grant_count
FROM sys.dm_exec_query_resource_semaphores AS s;
