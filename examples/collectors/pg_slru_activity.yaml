# Counters: the host stores each total with its delta, and notices a reset by the epoch.
name: pg_slru_activity
description: Use of the small caches for subtransactions, MultiXacts and commit status. Many reads mean that one is too small.
engine: postgresql
kind: counters
columns:
  - {name: cache,        type: text}
  - {name: blks_hit,     type: int64, counter: true}
  - {name: blks_read,    type: int64, counter: true}
  - {name: blks_written, type: int64, counter: true}
  - {name: stats_reset,  type: timestamptz}
key: [cache]
epoch: stats_reset
query: |
  SELECT name AS cache, blks_hit, blks_read, blks_written, stats_reset
  FROM pg_catalog.pg_stat_slru
