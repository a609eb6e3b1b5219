name: ag_lag
description: A replica is behind its primary.
collector: ag_database_replica_states
unit: seconds
warning: 300
query: |
  WITH replicas AS (
      SELECT server_id, concat(ag_name, '/', replica_server_name) AS subject, bool_or(is_suspended) AS suspended,
             max(secondary_lag_seconds) FILTER (WHERE NOT is_suspended) AS seconds,
             (array_agg(database_name ORDER BY is_suspended, secondary_lag_seconds DESC NULLS LAST))[1] AS worst
      FROM latest
      WHERE NOT is_primary_replica
      GROUP BY server_id, ag_name, replica_server_name
  )
  -- A suspended database reports no lag, which is no recovery.
  SELECT server_id, subject, CASE WHEN seconds >= least(warning, critical) OR NOT suspended THEN seconds END AS value,
         concat('The furthest behind is ', worst, '.') AS detail
  FROM replicas JOIN runs USING (server_id)
