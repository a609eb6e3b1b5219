# Events, per database: each database keeps its own mark, and the host fills database_name.
name: pg_maintenance_history
description: When each table was vacuumed and analyzed. PostgreSQL remembers only the last time, so each run sees at most one of each.
engine: postgresql
kind: events
interval: 5m
per_database: database_name
columns:
  - {name: database_name, type: text}
  - {name: schema_name,   type: text}
  - {name: table_name,    type: text}
  - {name: table_oid,     type: int64}
  - {name: operation,     type: text}
  - {name: finished_at,   type: timestamptz}
key: [table_oid, operation]
watermark:
  column: finished_at
query: |
  SELECT t.schemaname AS schema_name, t.relname AS table_name, t.relid::int8 AS table_oid, m.operation, m.finished_at
  FROM pg_catalog.pg_stat_user_tables AS t,
       LATERAL (VALUES ('vacuum', t.last_vacuum), ('autovacuum', t.last_autovacuum),
                       ('analyze', t.last_analyze), ('autoanalyze', t.last_autoanalyze)) AS m (operation, finished_at)
  WHERE m.finished_at >= @since
