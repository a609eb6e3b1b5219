-- An event is written when it ends but stamped with its start, so the sequence finds what the stamp would miss.
-- The sequence restarts with the trace: the numbers of events written before @sequence_start mean nothing now.
SELECT /* tidemark:default_trace_events */
       t.StartTime AS event_time, t.EndTime AS end_time, t.EventSequence AS event_sequence,
       t.EventClass AS event_class, e.name AS event_name, t.EventSubClass AS event_subclass,
       t.DatabaseName AS database_name, t.ObjectName AS object_name, t.FileName AS file_name,
       t.SPID AS session_id, t.LoginName AS login_name, t.TargetLoginName AS target_login_name, t.RoleName AS role_name,
       t.HostName AS host_name, t.ApplicationName AS application_name,
       t.Duration AS duration_us, t.IntegerData AS integer_data, t.Error AS error_number, t.Severity AS severity,
       CAST(t.TextData AS nvarchar(max)) AS text_data
FROM sys.fn_trace_gettable(@path, DEFAULT) AS t
LEFT JOIN sys.trace_events AS e ON e.trace_event_id = t.EventClass
WHERE (t.StartTime >= @since
       OR t.EventSequence >= @since_id AND COALESCE(t.EndTime, t.StartTime) >= @sequence_start)
  AND (t.EventClass BETWEEN 92 AND 95                                   -- a file grew or shrank by itself
       OR t.EventClass = 22 AND (t.Severity >= 16 OR t.Error = 15457)   -- a severe error, or an option changed
       OR t.EventClass IN (46, 47, 164) AND t.EventSubClass = 1         -- committed DDL,
          AND t.DatabaseID <> 2 AND COALESCE(t.ObjectType, 0) <> 21587  -- outside tempdb and not on statistics
       OR t.EventClass BETWEEN 102 AND 111                              -- permissions, logins, users and roles
       OR t.EventClass IN (20, 117, 152, 153));                         -- failed logins, audit changes, new owners
