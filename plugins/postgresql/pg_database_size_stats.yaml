name: pg_database_size_stats
description: The size of each database, and of all together.
engine: postgresql
kind: snapshot
interval: 1h
timeout: 2m # sizing walks every file
columns:
  - {name: database_name, type: text}
  - {name: size_bytes,    type: int64}
  - {name: total_bytes,   type: int64}
key: [database_name]
query: |
  -- A database that the login may not size is NULL, and then so is the total.
  WITH sizes AS MATERIALIZED (
      SELECT datname AS database_name,
             CASE WHEN has_database_privilege(oid, 'CONNECT') OR pg_has_role('pg_read_all_stats', 'USAGE') THEN pg_database_size(oid) END AS size_bytes
      FROM pg_database
  )
  SELECT database_name, size_bytes,
         CASE WHEN bool_and(size_bytes IS NOT NULL) OVER () THEN sum(size_bytes) OVER () END::int8 AS total_bytes
  FROM sizes
