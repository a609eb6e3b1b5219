name: pg_blocking
description: Sessions have waited for another's lock. The value counts the last hour, unless the rule has another window.
collector: pg_blocking
unit: head blockers
warning: 1
window: 1h
repeat: true
resolve_when_over: true
clear: 3
query: |
  -- A chain that loops has no head, and still counts as one.
  SELECT server_id, greatest(count(DISTINCT blocking_pid) FILTER (WHERE blocking_is_head), 1) AS value,
         bool_or(collection_time = run_time) AS ongoing,
         (array_agg(concat('The latest is pid ', blocking_pid, ' (', concat_ws(', ', blocking_user, nullif(blocking_application, ''), blocking_state), ') in ', database_name, '.')
                    ORDER BY collection_time DESC, blocking_is_head DESC))[1] AS detail
  FROM recent JOIN runs USING (server_id)
  GROUP BY server_id
