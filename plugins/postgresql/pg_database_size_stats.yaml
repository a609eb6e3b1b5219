name: pg_database_size_stats
description: The size of each database, and of all together.
engine: postgresql
kind: snapshot
interval: 1h
timeout: 2m # sizing walks every file
retention: 365d
columns:
  - {name: database_name, type: text, description: "The database, templates too."}
  - {name: size_bytes,    type: int64, unit: bytes, description: Its size on disk. NULL if the login may not size it.}
  - {name: total_bytes,   type: int64, unit: bytes, description: The size of all databases. NULL if any of them is.}
key: [database_name]
query: |
  WITH sizes AS MATERIALIZED (
      SELECT datname AS database_name,
             CASE WHEN has_database_privilege(oid, 'CONNECT') OR pg_has_role('pg_read_all_stats', 'USAGE') THEN pg_database_size(oid) END AS size_bytes
      FROM pg_database
  )
  SELECT database_name, size_bytes,
         CASE WHEN bool_and(size_bytes IS NOT NULL) OVER () THEN sum(size_bytes) OVER () END::int8 AS total_bytes
  FROM sizes
