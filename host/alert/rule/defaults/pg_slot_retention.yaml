name: pg_slot_retention
description: A replication slot keeps much WAL, or is losing the WAL that it needs.
collector: pg_replication_slots
unit: GB
warning: 10
query: |
  SELECT server_id, slot_name AS subject, coalesce(retained_bytes, 0) / 1073741824.0 AS value,
         CASE WHEN wal_status IN ('lost', 'unreserved') THEN 'critical' END AS severity,
         concat('It is ', CASE WHEN active THEN 'active' ELSE 'inactive' END, ', and its WAL is ', wal_status, '.') AS detail
  FROM latest
