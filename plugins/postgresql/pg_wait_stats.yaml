name: pg_wait_stats
description: Waits by event on Amazon Aurora. It follows AWS's documentation and has not met Aurora.
engine: postgresql
kind: counters
interval: 1m
requires: {only_on: [aurora]}
epoch: server_start
rollup: [wait_type, wait_event, waits, wait_time_ms]
columns:
  - {name: wait_type,    type: text, description: "The class of the wait, such as Lock or IO."}
  - {name: wait_event,   type: text, description: What was waited for.}
  - {name: waits,        type: int64, counter: true, unit: waits, description: Waits that ended.}
  - {name: wait_time_ms, type: float64, counter: true, unit: ms, description: Time spent waiting.}
  - {name: server_start, type: timestamptz, description: "When the instance started, and so began to count."}
key: [wait_type, wait_event]
query: |
  SELECT coalesce(t.type_name, w.type_id::text) AS wait_type, coalesce(e.event_name, w.event_id::text) AS wait_event,
         sum(w.waits)::int8 AS waits, sum(w.wait_time)::float8 / 1000 AS wait_time_ms, pg_postmaster_start_time() AS server_start
  FROM aurora_stat_system_waits() AS w
  LEFT JOIN aurora_stat_wait_type() AS t ON t.type_id = w.type_id
  LEFT JOIN aurora_stat_wait_event() AS e ON e.type_id = w.type_id AND e.event_id = w.event_id
  GROUP BY 1, 2
