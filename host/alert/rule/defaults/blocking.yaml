name: blocking
description: Sessions have waited for another's lock. The value counts the last hour, unless the rule has another window.
collector: dmv_blocking_snapshot
unit: waits
warning: 1
window: 1h
repeat: true
resolve_when_over: true
clear: 3
query: |
  SELECT server_id, count(DISTINCT concat(blocked_session_id, ' ', wait_resource)) AS value, bool_or(collection_time = run_time) AS ongoing,
         (array_agg(concat('The latest head blocker is session ', head_session_id, ' (', concat_ws(', ', blocking_login_name, blocking_program_name, blocking_status), ') in ', database_name, '.')
                    ORDER BY collection_time DESC, chain_depth))[1] AS detail
  FROM recent JOIN runs USING (server_id)
  WHERE wait_type LIKE 'LCK%'
  GROUP BY server_id
