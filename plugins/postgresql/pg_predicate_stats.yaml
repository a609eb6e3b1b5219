name: pg_predicate_stats
description: How often each column is filtered on, and how many rows that discards, in the statements that pg_qualstats samples.
engine: postgresql
kind: counters
interval: 1h
per_database: database_name
requires: {extension: pg_qualstats}
columns:
  - {name: database_name,  type: text, description: The database.}
  - {name: schema_name,    type: text, description: The table's schema.}
  - {name: table_name,     type: text, description: The table.}
  - {name: column_name,    type: text, description: The column in the predicate.}
  - {name: operator,       type: text, description: "The operator, with its argument types."}
  - {name: queryid,        type: int64, description: "The statement's queryid, or 0 if there is none."}
  - {name: by_index,       type: bool, description: Whether an index applied the predicate. Otherwise it filtered rows that were already read.}
  - {name: occurrences,    type: int64, counter: true, unit: statements, description: Sampled executions that had the predicate.}
  - {name: rows_tested,    type: int64, counter: true, unit: rows, description: Rows that it was applied to.}
  - {name: rows_discarded, type: int64, counter: true, unit: rows, description: Rows that failed it.}
  - {name: sample_percent, type: float64, unit: percent, description: The share of statements that is sampled.}
key: [database_name, schema_name, table_name, column_name, operator, queryid, by_index]
query: |
  SELECT n.nspname AS schema_name, c.relname AS table_name, a.attname AS column_name, q.opno::regoperator::text AS operator,
         coalesce(q.queryid, 0) AS queryid, q.eval_type = 'i' AS by_index,
         sum(q.occurences)::int8 AS occurrences, sum(q.execution_count)::int8 AS rows_tested, sum(q.nbfiltered)::int8 AS rows_discarded,
         100 * current_setting('pg_qualstats.sample_rate')::float8 AS sample_percent
  FROM {{schema}}.pg_qualstats() AS q
  JOIN pg_attribute AS a ON a.attrelid = coalesce(q.lrelid, q.rrelid) AND a.attnum = coalesce(q.lattnum, q.rattnum)
  JOIN pg_class AS c ON c.oid = a.attrelid
  JOIN pg_namespace AS n ON n.oid = c.relnamespace
  WHERE q.dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND n.nspname NOT IN ('pg_catalog', 'information_schema')
  GROUP BY 1, 2, 3, 4, 5, 6
