name: pg_sequence_health
description: How much of its range each sequence has used. Past 2,000 in a database, it takes those with the least range.
engine: postgresql
kind: snapshot
interval: 1h
per_database: database_name
requires: {role: primary}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: schema_name,   type: text, description: The sequence's schema.}
  - {name: sequence_name, type: text, description: The sequence.}
  - {name: owner_column,  type: text, description: "The column that owns it, as schema.table.column."}
  - {name: last_value,    type: int64, description: "The last value handed out. NULL if there is none yet, or if the login may not read it."}
  - {name: limit_value,   type: int64, description: The last value that both the sequence and its column can hold.}
  - {name: used_percent,  type: float64, unit: percent, description: The share of the range that is used. NULL if the login may not read it.}
  - {name: cycles,        type: bool, description: Whether it starts again at its end.}
key: [database_name, schema_name, sequence_name]
query: |
  WITH ranged AS MATERIALIZED (
      SELECT s.seqrelid, n.nspname, c.relname, s.seqcycle, s.seqincrement > 0 AS rises,
             a.attrelid::regclass::text || '.' || quote_ident(a.attname) AS owner_column,
             greatest(s.seqmin, -bound - 1) AS low, least(s.seqmax, bound) AS high
      FROM pg_sequence AS s
      JOIN pg_class AS c ON c.oid = s.seqrelid
      JOIN pg_namespace AS n ON n.oid = c.relnamespace
      LEFT JOIN pg_depend AS d ON d.classid = 'pg_class'::regclass AND d.objid = s.seqrelid
                              AND d.refclassid = 'pg_class'::regclass AND d.refobjsubid > 0 AND d.deptype IN ('a', 'i')
      LEFT JOIN pg_attribute AS a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
      CROSS JOIN LATERAL (SELECT CASE a.atttypid WHEN 'int2'::regtype THEN 32767 WHEN 'int4'::regtype THEN 2147483647 END::int8) AS type (bound)
      WHERE c.relpersistence <> 't'
      ORDER BY least(s.seqmax, bound)::numeric - greatest(s.seqmin, -bound - 1), s.seqrelid
      LIMIT 2000 -- each one read takes a place in the server's lock table until the end
  ), read AS MATERIALIZED (
      SELECT ranged.*, readable, CASE WHEN readable THEN pg_sequence_last_value(seqrelid) END AS last_value
      FROM ranged, has_sequence_privilege(seqrelid, 'SELECT, USAGE') AS readable
  )
  SELECT nspname AS schema_name, relname AS sequence_name, owner_column, last_value, seqcycle AS cycles,
         CASE WHEN rises THEN high ELSE low END AS limit_value,
         CASE WHEN readable THEN
             coalesce(round(100 * CASE WHEN rises THEN last_value::numeric - low ELSE high::numeric - last_value END / nullif(high::numeric - low, 0), 2), 0)
         END::float8 AS used_percent
  FROM read
