name: query_store_hints
description: The hints that Query Store adds to queries.
engine: sqlserver
kind: snapshot
interval: 5m
per_database: database_name
requires: {version: 2022, grants: [VIEW SERVER STATE]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: query_hint_id, type: int64, description: The hint.}
  - {name: query_id, type: int64, description: Its query.}
  - {name: query_hint_text, type: text, description: The OPTION clause.}
  - {name: source_desc, type: text, description: "Who set it, such as User or CE feedback."}
  - {name: query_hint_failure_count, type: int64, unit: failures, description: Times that it could not be applied.}
  - {name: last_query_hint_failure_reason_desc, type: text, description: "Why it last could not, or NONE."}
key: [query_hint_id]
query: |
  SELECT /* tidemark:query_store_hints */
         h.query_hint_id, h.query_id, h.query_hint_text, h.source_desc, h.query_hint_failure_count, h.last_query_hint_failure_reason_desc
  FROM sys.query_store_query_hints AS h;
