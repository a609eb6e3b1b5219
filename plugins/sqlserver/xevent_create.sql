IF NOT EXISTS (SELECT 1 FROM sys.server_event_sessions WHERE name = N'{session}')
    CREATE EVENT SESSION {session} ON SERVER
    {events}
    ADD TARGET package0.ring_buffer (SET max_memory = 1024)
    WITH (MAX_MEMORY = 4096 KB, MAX_DISPATCH_LATENCY = 5 SECONDS, EVENT_RETENTION_MODE = ALLOW_SINGLE_EVENT_LOSS, STARTUP_STATE = ON);
IF NOT EXISTS (SELECT 1 FROM sys.dm_xe_sessions WHERE name = N'{session}')
    ALTER EVENT SESSION {session} ON SERVER STATE = START;
