name: pg_long_running_query
description: A statement has been running for a long time.
collector: pg_session_states
unit: minutes
warning: 30
query: |
  -- One alert for each application, so that a mute can leave one out.
  SELECT server_id, application_name AS subject, round(query_seconds / 6) / 10 AS value,
         concat('It is pid ', pid, ' (', user_name, ') in ', database_name, '.') AS detail
  FROM latest JOIN runs USING (server_id)
  WHERE query_seconds / 60 >= least(warning, critical) AND backend_type = 'client backend' AND coalesce(application_name, '') <> 'pg_dump'
