IF EXISTS (SELECT 1 FROM sys.server_event_sessions WHERE name = N'{session}')
    DROP EVENT SESSION {session} ON SERVER;
