name: pg_autovacuum_stats
description: Each table's dead and changed rows, against the thresholds at which autovacuum takes it up.
engine: postgresql
kind: snapshot
interval: 1h
retention: 90d
per_database: database_name
requires: {role: primary} # a standby shows no dead rows, which would look healthy
columns:
  - {name: database_name,       type: text, description: The database.}
  - {name: relid,               type: int64, description: The table's OID.}
  - {name: schema_name,         type: text, description: Its schema.}
  - {name: table_name,          type: text, description: The table or materialized view.}
  - {name: estimated_rows,      type: int64, unit: rows, description: "The planner's count, from which the thresholds follow. From 14, NULL before the first vacuum or analyze."}
  - {name: n_live_tup,          type: int64, unit: rows, description: "Live rows, estimated."}
  - {name: n_dead_tup,          type: int64, unit: rows, description: "Dead rows, estimated."}
  - {name: n_ins_since_vacuum,  type: int64, unit: rows, description: Rows inserted since the last vacuum.}
  - {name: n_mod_since_analyze, type: int64, unit: rows, description: Rows changed since the last analyze.}
  - {name: vacuum_threshold,    type: int64, unit: rows, description: Autovacuum starts once n_dead_tup passes this.}
  - {name: insert_threshold,    type: int64, unit: rows, description: It also starts once n_ins_since_vacuum passes this. NULL if that is turned off.}
  - {name: analyze_threshold,   type: int64, unit: rows, description: Autoanalyze starts once n_mod_since_analyze passes this.}
  - {name: autovacuum_enabled,  type: bool, description: "Autovacuum is on, for the server and for the table."}
  - {name: xid_age,             type: int64, unit: transactions, description: Age of the oldest unfrozen transaction id in the table or its TOAST table.}
  - {name: last_vacuum,         type: timestamptz, description: The last vacuum by hand.}
  - {name: last_autovacuum,     type: timestamptz, description: The last by autovacuum.}
  - {name: last_analyze,        type: timestamptz, description: The last analyze by hand.}
  - {name: last_autoanalyze,    type: timestamptz, description: The last by autovacuum.}
  - {name: autovacuum_count,    type: int64, unit: runs, description: Runs of autovacuum since the statistics were reset.}
  - {name: autoanalyze_count,   type: int64, unit: runs, description: Runs of autoanalyze since then.}
key: [database_name, relid]
query: |
  WITH server AS MATERIALIZED (
      SELECT jsonb_object_agg(name, setting) AS settings FROM pg_settings WHERE name LIKE 'autovacuum%'
  ), tables AS MATERIALIZED (
      SELECT c.oid, nspname, c.relname, c.reltuples, greatest(c.reltuples, 0) AS tuples, {{unfrozen}} AS unfrozen,
             greatest(age(c.relfrozenxid), age(toast.relfrozenxid)) AS xid_age,
             -- A table's own option has the name of the setting that it overrides.
             coalesce(settings || (SELECT jsonb_object_agg(option_name, option_value) FROM pg_options_to_table(c.reloptions)), settings) AS options
      FROM server, pg_class AS c
      JOIN pg_namespace ON pg_namespace.oid = c.relnamespace
      LEFT JOIN pg_class AS toast ON toast.oid = c.reltoastrelid
      WHERE c.relkind IN ('r', 'm') AND c.relpersistence <> 't' AND nspname NOT IN ('pg_catalog', 'information_schema')
  )
  SELECT oid AS relid, nspname AS schema_name, relname AS table_name, nullif(reltuples, -1)::int8 AS estimated_rows,
         pg_stat_get_live_tuples(oid) AS n_live_tup, pg_stat_get_dead_tuples(oid) AS n_dead_tup,
         pg_stat_get_ins_since_vacuum(oid) AS n_ins_since_vacuum, pg_stat_get_mod_since_analyze(oid) AS n_mod_since_analyze,
         floor(least(autovacuum_vacuum_threshold + autovacuum_vacuum_scale_factor * tuples, nullif(autovacuum_vacuum_max_threshold, -1)))::int8 AS vacuum_threshold,
         floor(nullif(autovacuum_vacuum_insert_threshold, -1) + autovacuum_vacuum_insert_scale_factor * tuples * unfrozen)::int8 AS insert_threshold,
         floor(autovacuum_analyze_threshold + autovacuum_analyze_scale_factor * tuples)::int8 AS analyze_threshold,
         autovacuum AND coalesce(autovacuum_enabled, true) AS autovacuum_enabled, xid_age,
         pg_stat_get_last_vacuum_time(oid) AS last_vacuum, pg_stat_get_last_autovacuum_time(oid) AS last_autovacuum,
         pg_stat_get_last_analyze_time(oid) AS last_analyze, pg_stat_get_last_autoanalyze_time(oid) AS last_autoanalyze,
         pg_stat_get_autovacuum_count(oid) AS autovacuum_count, pg_stat_get_autoanalyze_count(oid) AS autoanalyze_count
  FROM tables, jsonb_to_record(options) AS o (
      autovacuum bool, autovacuum_enabled bool, autovacuum_vacuum_max_threshold float8,
      autovacuum_vacuum_threshold float8, autovacuum_vacuum_scale_factor float8,
      autovacuum_vacuum_insert_threshold float8, autovacuum_vacuum_insert_scale_factor float8,
      autovacuum_analyze_threshold float8, autovacuum_analyze_scale_factor float8)
variants:
  - {version: 18, parts: {unfrozen: "1 - least(c.relallfrozen, c.relpages)::float8 / greatest(c.relpages, 1)"}}
  - parts: {unfrozen: "1"}
