SELECT /* tidemark:xevent_session */ s.create_time, s.dropped_event_count, t.target_name, t.execution_count
FROM sys.dm_xe_sessions AS s
LEFT JOIN sys.dm_xe_session_targets AS t ON t.event_session_address = s.address
WHERE s.name = @session_name;
