# A snapshot: every run's rows are stored.
name: pg_prepared_transactions
description: Prepared transactions, which hold their locks and hold back vacuum until someone ends them.
engine: postgresql
kind: snapshot
interval: 5m
columns:
  - {name: gid,           type: text}
  - {name: database_name, type: text}
  - {name: owner_name,    type: text}
  - {name: prepared_at,   type: timestamptz}
  - {name: xid_age,       type: int64}
query: |
  SELECT gid, database AS database_name, owner AS owner_name, prepared AS prepared_at, age(transaction) AS xid_age
  FROM pg_catalog.pg_prepared_xacts
