name: pg_plan_capture_readiness
description: Whether each thing that pg_plan_capture needs is in place, as Tidemark's own session sees it.
engine: postgresql
kind: snapshot
interval: 1h
retention: 365d
requires: {grants: [pg_monitor]}
columns:
  - {name: check_name, type: text, description: What is checked.}
  - {name: ready,      type: bool, description: Whether it is in place.}
  - {name: observed,   type: text, description: The setting's value. NULL if the server does not have it.}
  - {name: fix,        type: text, description: "What to do, if it is not in place."}
key: [check_name]
query: |
  WITH setting AS (
      SELECT current_setting('logging_collector') AS collector, current_setting('log_destination') AS destination,
             concat_ws(',', nullif(current_setting('shared_preload_libraries'), ''), nullif(current_setting('session_preload_libraries'), '')) AS libraries,
             current_setting('auto_explain.log_min_duration', true) AS threshold, current_setting('auto_explain.log_format', true) AS format,
             current_setting('log_line_prefix') AS prefix,
             current_setting('compute_query_id', true) AS query_ids
  )
  SELECT check_name, coalesce(ready, false) AS ready, observed, CASE WHEN ready IS NOT TRUE THEN fix END AS fix
  FROM setting, LATERAL (VALUES
      ('logging_collector', collector = 'on', collector, 'Set logging_collector = on and restart the server.'),
      ('log_destination', destination ~* 'stderr|csvlog|jsonlog', destination, 'Add csvlog to log_destination.'),
      ('log_access', has_function_privilege('pg_read_binary_file(text, bigint, bigint, boolean)', 'EXECUTE'), NULL,
       'GRANT EXECUTE ON FUNCTION pg_catalog.pg_read_binary_file(text, bigint, bigint, boolean) TO ' || quote_ident(current_user)),
      ('auto_explain', libraries LIKE '%auto_explain%', libraries, 'Add auto_explain to session_preload_libraries.'),
      ('threshold', threshold NOT IN ('-1', '0'), threshold, 'Set auto_explain.log_min_duration = 1s. At 0 it logs every plan.'),
      ('format', lower(format) = 'json', format, 'Set auto_explain.log_format = json.'),
      ('query_id', (query_ids = 'on' OR query_ids = 'auto' AND libraries LIKE '%pg_stat_statements%')
                   AND (destination ~* 'csvlog|jsonlog' OR prefix LIKE '%\%Q%'), query_ids,
       'On version 14 or later, set compute_query_id = on, and add csvlog to log_destination or %Q to log_line_prefix.')
  ) AS checks (check_name, ready, observed, fix)
