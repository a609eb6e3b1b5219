name: tempdb_space
description: tempdb is nearly full.
collector: tempdb_stats
unit: percent
warning: 80
hold: 3
query: |
  SELECT server_id, used_percent AS value,
         concat_ws(' ', 'Session ' || top_session_id || ' holds the most.', CASE WHEN can_grow_unlimited THEN 'Its files can still grow.' END) AS detail
  FROM latest
