name: pg_table_bloat_stats
description: Estimated wasted space in the 200 largest tables of each database. Padding between columns counts as waste.
engine: postgresql
kind: snapshot
interval: 1h
retention: 90d
per_database: database_name
requires: {role: primary}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: relid,         type: int64, description: The table's oid.}
  - {name: schema_name,   type: text, description: The table's schema.}
  - {name: table_name,    type: text, description: The table.}
  - {name: size_bytes,    type: int64, unit: bytes, description: Its size at the last vacuum or analyze.}
  - {name: row_estimate,  type: int64, unit: rows, description: Its rows at that time.}
  - {name: fillfactor,    type: int64, unit: percent, description: How full its pages are meant to be.}
  - {name: bloat_bytes,   type: int64, unit: bytes, description: The estimate of what a rebuild would free. NULL without statistics that the login may read.}
  - {name: bloat_percent, type: float64, unit: percent, description: The same as a share of its size.}
key: [database_name, relid]
query: |
  WITH largest AS MATERIALIZED (
      SELECT c.oid, n.nspname, c.relname, c.relpages, c.reltuples, c.reloptions
      FROM pg_class AS c
      JOIN pg_namespace AS n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'm') AND c.relpersistence <> 't' AND c.relpages > 0 AND n.nspname NOT IN ('pg_catalog', 'information_schema')
      ORDER BY c.relpages DESC, c.oid
      LIMIT 200
  ), measured AS MATERIALIZED (
      SELECT largest.*, width.row_bytes,
             coalesce((SELECT option_value::numeric::int FROM pg_options_to_table(reloptions) WHERE option_name = 'fillfactor'), 100) AS fillfactor
      FROM largest, LATERAL (
          -- A row is a 4-byte pointer, a 23-byte header with any NULL bitmap, and its data. The last two are padded to 8 bytes.
          SELECT CASE WHEN count(s.attname) = count(*) THEN
                     4 + 8 * ceil((23 + CASE WHEN max(s.null_frac) > 0 THEN ceil(count(*) / 8.0) ELSE 0 END) / 8.0)
                       + 8 * ceil(sum((1 - s.null_frac) * s.avg_width) / 8.0)
                 END AS row_bytes
          FROM pg_attribute AS a
          LEFT JOIN LATERAL (
              SELECT attname, null_frac, avg_width FROM pg_stats
              WHERE schemaname = largest.nspname AND tablename = largest.relname AND attname = a.attname AND NOT inherited
              LIMIT 1 -- keeps this a look-up by index
          ) AS s ON true
          WHERE a.attrelid = largest.oid AND a.attnum > 0 AND NOT a.attisdropped
      ) AS width
  )
  SELECT oid AS relid, nspname AS schema_name, relname AS table_name,
         size_bytes, row_estimate, fillfactor, bloat_bytes, round(100.0 * bloat_bytes / size_bytes, 1)::float8 AS bloat_percent
  FROM measured,
       LATERAL (SELECT current_setting('block_size')::int8 AS block) AS b,
       LATERAL (SELECT relpages * block AS size_bytes, nullif(reltuples, -1)::int8 AS row_estimate,
                       greatest(floor((block - 24) * fillfactor / 100.0 / row_bytes), 1) AS rows_per_page) AS page,
       LATERAL (SELECT CASE WHEN row_bytes IS NOT NULL AND row_estimate IS NOT NULL
                            THEN greatest(relpages - ceil(row_estimate / rows_per_page), 0)::int8 * block END AS bloat_bytes) AS estimate
