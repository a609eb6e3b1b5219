name: pg_column_stats
description: The planner's statistics on the columns of the 500 largest tables of each database. It stores no values from them.
engine: postgresql
kind: snapshot
interval: 1d
retention: 365d
per_database: database_name
columns:
  - {name: database_name,     type: text, description: The database.}
  - {name: schema_name,       type: text, description: The table's schema.}
  - {name: table_name,        type: text, description: The table.}
  - {name: column_name,       type: text, description: The column.}
  - {name: inherited,         type: bool, description: Whether the figures take in child tables.}
  - {name: null_percent,      type: float64, unit: percent, description: The share of rows that are NULL.}
  - {name: average_bytes,     type: int64, unit: bytes, description: The average width of a value.}
  - {name: distinct_values,   type: float64, unit: values, description: The estimate of distinct values.}
  - {name: top_value_percent, type: float64, unit: percent, description: The share of rows that have the most common value.}
  - {name: correlation,       type: float64, description: "How closely the order on disk follows the order of values, from -1 to 1."}
key: [database_name, schema_name, table_name, column_name, inherited]
query: |
  WITH largest AS MATERIALIZED (
      SELECT n.nspname, c.relname, c.reltuples
      FROM pg_class AS c
      JOIN pg_namespace AS n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'm') AND c.relpersistence <> 't' AND c.relpages > 0 AND n.nspname NOT IN ('pg_catalog', 'information_schema')
      ORDER BY c.relpages DESC, c.oid
      LIMIT 500
  )
  SELECT nspname AS schema_name, relname AS table_name, attname AS column_name, inherited,
         (100 * null_frac::numeric)::float8 AS null_percent, avg_width AS average_bytes,
         CASE WHEN n_distinct > 0 THEN n_distinct WHEN n_distinct < 0 AND NOT inherited THEN round(-n_distinct * reltuples) END::float8 AS distinct_values,
         (100 * most_common_freqs[1]::numeric)::float8 AS top_value_percent, correlation::numeric::float8 AS correlation
  FROM largest, LATERAL (
      SELECT attname, inherited, null_frac, avg_width, n_distinct, most_common_freqs, correlation
      FROM pg_stats WHERE schemaname = nspname AND tablename = relname
      OFFSET 0 -- keeps this a look-up by index
  ) AS s
