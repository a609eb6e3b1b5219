name: pg_subscription_stats
description: The state and errors of each logical replication subscription.
engine: postgresql
kind: counters
interval: 5m
epoch: stats_reset
columns:
  - {name: subid,             type: int64, description: The subscription's oid.}
  - {name: subscription_name, type: text, description: The subscription.}
  - {name: database_name,     type: text, description: The database that it writes to.}
  - {name: enabled,           type: bool, description: Whether it is meant to run.}
  - {name: running,           type: bool, description: Whether its apply worker is running.}
  - {name: tables_syncing,    type: int64, unit: tables, description: Tables whose first copy is under way.}
  - {name: received_lsn,      type: text, description: The last WAL position received from the publisher.}
  - {name: last_message_time, type: timestamptz, description: When the publisher was last heard from.}
  - {name: apply_errors,      type: int64, counter: true, unit: errors, description: Errors in applying changes. Needs version 15.}
  - {name: sync_errors,       type: int64, counter: true, unit: errors, description: Errors in copying tables. Needs version 15.}
  - {name: stats_reset,       type: timestamptz, description: When its counters were last reset.}
key: [subid]
query: |
  SELECT s.oid AS subid, s.subname AS subscription_name, d.datname AS database_name, s.subenabled AS enabled,
         w.running, w.tables_syncing, w.received_lsn, w.last_message_time, e.apply_errors, e.sync_errors, e.stats_reset
  FROM ({{subscriptions}}) AS s (oid, subname, subdbid, subenabled)
  LEFT JOIN pg_database AS d ON d.oid = s.subdbid
  CROSS JOIN LATERAL (
      SELECT count(pid) FILTER (WHERE relid IS NULL) > 0 AS running, count(relid) AS tables_syncing,
             max(received_lsn) FILTER (WHERE relid IS NULL)::text AS received_lsn, max(last_msg_receipt_time) AS last_message_time
      FROM pg_stat_subscription WHERE subid = s.oid
  ) AS w
  LEFT JOIN LATERAL ({{errors}}) AS e (apply_errors, sync_errors, stats_reset) ON true
variants:
  - version: "15"
    parts:
      subscriptions: SELECT oid, subname, subdbid, subenabled FROM pg_subscription
      errors: SELECT apply_error_count, sync_error_count, stats_reset FROM pg_stat_subscription_stats WHERE subid = s.oid
  - version: "13"
    parts:
      # Version 13 lets only a superuser read pg_subscription.oid, and two databases can use one name.
      subscriptions: |
        SELECT DISTINCT subid, subname, subdbid, subenabled
        FROM pg_stat_subscription
        LEFT JOIN (SELECT subname, min(subdbid) AS subdbid, bool_and(subenabled) AS subenabled
                   FROM pg_subscription GROUP BY 1 HAVING count(*) = 1) AS unique_name USING (subname)
      errors: SELECT NULL::int8, NULL::int8, NULL::timestamptz
