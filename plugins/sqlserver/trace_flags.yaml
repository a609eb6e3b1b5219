name: trace_flags
description: The trace flags that are on for the whole server.
engine: sqlserver
kind: snapshot
interval: 24h
requires: {not_on: [azuredb]}
columns:
  - {name: trace_flag, type: int64, description: The flag.}
key: [trace_flag]
query: |
  DECLARE @flags TABLE (trace_flag int, status int, is_global int, is_session int);

  INSERT INTO @flags (trace_flag, status, is_global, is_session)
  EXEC (N'DBCC TRACESTATUS (-1) WITH NO_INFOMSGS;');

  SELECT /* tidemark:trace_flags */ f.trace_flag
  FROM @flags AS f
  WHERE f.is_global = 1;
