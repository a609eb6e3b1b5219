name: long_running_query
description: A statement has been running for a long time.
collector: query_snapshots
unit: minutes
warning: 30
query: |
  -- One alert for each application, so that a mute can leave one out.
  SELECT server_id, program_name AS subject, round(elapsed_ms / 60000.0, 1) AS value,
         concat('Session ', session_id, ' (', login_name, ') runs ', command, ' in ', database_name, '.') AS detail
  FROM latest JOIN runs USING (server_id)
  WHERE elapsed_ms / 60000.0 >= least(warning, critical)
    AND coalesce(command, '') NOT IN ('WAITFOR', 'BACKUP DATABASE', 'BACKUP LOG', 'RESTORE DATABASE', 'RESTORE LOG')
    AND coalesce(wait_type, '') NOT IN ('WAITFOR', 'BROKER_RECEIVE_WAITFOR', 'SP_SERVER_DIAGNOSTICS_SLEEP', 'XE_LIVE_TARGET_TVF', 'TRACEWRITE')
