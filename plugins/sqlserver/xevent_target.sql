SELECT /* tidemark:xevent_target */ t.target_data
FROM sys.dm_xe_sessions AS s
JOIN sys.dm_xe_session_targets AS t ON t.event_session_address = s.address
WHERE s.name = @session_name AND t.target_name = @target_name;
