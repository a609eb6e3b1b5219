name: pg_buffer_usage
description: The 200 relations that take the most of shared buffers.
engine: postgresql
kind: snapshot
interval: 1h
timeout: 2m
requires: {extension: pg_buffercache, grants: [pg_monitor]}
columns:
  - {name: database_oid,    type: int64, description: "The database's oid, or 0 for a shared catalog. NULL on the row for unused buffers."}
  - {name: database_name,   type: text, description: The database.}
  - {name: tablespace_oid,  type: int64, description: The tablespace's oid.}
  - {name: relfilenode,     type: int64, description: "The relation's file number, as pg_relation_filenode gives it."}
  - {name: relation_name,   type: text, description: "Its name, if it is shared or in the database that the URL names."}
  - {name: buffered_bytes,  type: int64, unit: bytes, description: How much of it is in shared buffers.}
  - {name: dirty_bytes,     type: int64, unit: bytes, description: How much of that is yet to be written.}
  - {name: buffers_percent, type: float64, unit: percent, description: Its share of shared buffers.}
  - {name: average_usage,   type: float64, description: "The mean usage count of its buffers, from 0 (next to go) to 5."}
key: [database_oid, tablespace_oid, relfilenode]
query: |
  WITH largest AS MATERIALIZED (
      SELECT reldatabase, reltablespace, relfilenode, count(*) AS buffers, count(*) FILTER (WHERE isdirty) AS dirty,
             avg(usagecount) AS usage, sum(count(*)) OVER () AS total
      FROM {{schema}}.pg_buffercache
      GROUP BY 1, 2, 3
      ORDER BY buffers DESC
      LIMIT 200
  )
  SELECT reldatabase AS database_oid, d.datname AS database_name, reltablespace AS tablespace_oid, relfilenode,
         CASE WHEN reldatabase = 0 OR d.datname = current_database() THEN pg_filenode_relation(reltablespace, relfilenode)::text END AS relation_name,
         buffers * current_setting('block_size')::int8 AS buffered_bytes, dirty * current_setting('block_size')::int8 AS dirty_bytes,
         round(100 * buffers / total, 2)::float8 AS buffers_percent, round(usage, 2)::float8 AS average_usage
  FROM largest
  LEFT JOIN pg_database AS d ON d.oid = reldatabase
