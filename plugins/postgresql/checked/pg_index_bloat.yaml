name: pg_index_bloat
description: Estimated wasted space in the 500 largest B-tree indexes of each database. It reads low where keys repeat.
engine: postgresql
kind: snapshot
interval: 1d
retention: 90d
per_database: database_name
requires: {role: primary}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: indexrelid,    type: int64, description: The index's oid.}
  - {name: schema_name,   type: text, description: The table's schema.}
  - {name: table_name,    type: text, description: The table.}
  - {name: index_name,    type: text, description: The index.}
  - {name: size_bytes,    type: int64, unit: bytes, description: Its size at the last vacuum or analyze.}
  - {name: row_estimate,  type: int64, unit: rows, description: Its rows at that time.}
  - {name: fillfactor,    type: int64, unit: percent, description: How full its pages are meant to be.}
  - {name: bloat_bytes,   type: int64, unit: bytes, description: The estimate of what a rebuild would free. NULL without statistics that the login may read.}
  - {name: bloat_percent, type: float64, unit: percent, description: The same as a share of its size.}
key: [database_name, indexrelid]
query: |
  WITH largest AS MATERIALIZED (
      SELECT c.oid, n.nspname, c.relname, c.relpages, c.reltuples, c.reloptions, i.indrelid, i.indkey, t.relname AS table_name
      FROM pg_index AS i
      JOIN pg_class AS c ON c.oid = i.indexrelid
      JOIN pg_class AS t ON t.oid = i.indrelid
      JOIN pg_namespace AS n ON n.oid = c.relnamespace
      WHERE c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree') AND c.relkind = 'i' AND i.indisvalid AND c.relpersistence <> 't'
        AND c.relpages > 1 AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'pg_toast')
      ORDER BY c.relpages DESC, c.oid
      LIMIT 500
  ), measured AS MATERIALIZED (
      SELECT largest.*, width.row_bytes,
             coalesce((SELECT option_value::numeric::int FROM pg_options_to_table(reloptions) WHERE option_name = 'fillfactor'), 90) AS fillfactor
      FROM largest, LATERAL (
          -- An entry is a 4-byte pointer, an 8-byte header, and its key padded to 8 bytes.
          SELECT CASE WHEN count(s.attname) = count(*) THEN 12 + 8 * ceil(sum((1 - s.null_frac) * s.avg_width) / 8.0) END AS row_bytes
          FROM pg_attribute AS own
          LEFT JOIN pg_attribute AS a ON a.attrelid = largest.indrelid AND a.attnum = largest.indkey[own.attnum - 1]
          LEFT JOIN LATERAL (
              SELECT attname, null_frac, avg_width FROM pg_stats -- an expression's are kept under the index
              WHERE schemaname = largest.nspname AND tablename = CASE WHEN a.attname IS NULL THEN largest.relname ELSE largest.table_name END
                AND attname = coalesce(a.attname, own.attname) AND NOT inherited
              LIMIT 1 -- keeps this a look-up by index
          ) AS s ON true
          WHERE own.attrelid = largest.oid
      ) AS width
  )
  SELECT oid AS indexrelid, nspname AS schema_name, table_name, relname AS index_name,
         size_bytes, row_estimate, fillfactor, bloat_bytes, round(100.0 * bloat_bytes / size_bytes, 1)::float8 AS bloat_percent
  FROM measured,
       LATERAL (SELECT current_setting('block_size')::int8 AS block) AS b,
       LATERAL (SELECT relpages * block AS size_bytes, nullif(reltuples, -1)::int8 AS row_estimate,
                       greatest(floor((block - 40) * fillfactor / 100.0 / row_bytes), 1) AS rows_per_page) AS page,
       LATERAL (SELECT CASE WHEN row_bytes IS NOT NULL AND row_estimate IS NOT NULL
                            THEN greatest(relpages - 2 - ceil(row_estimate / rows_per_page), 0)::int8 * block END AS bloat_bytes) AS estimate
