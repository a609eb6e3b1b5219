name: pg_wraparound_stats
description: How near each database is to transaction and MultiXact wraparound. Climbing to the freeze age and falling back is normal.
engine: postgresql
kind: snapshot
interval: 5m
retention: 90d
columns:
  - {name: database_name,       type: text, description: "The database, templates too."}
  - {name: xid_age,             type: int64, unit: transactions, description: Age of its oldest unfrozen transaction id.}
  - {name: xid_freeze_max_age,  type: int64, unit: transactions, description: "The age at which autovacuum must freeze: autovacuum_freeze_max_age."}
  - {name: xid_percent,         type: float64, unit: percent, description: "xid_age as a share of 2^31, near which the server stops writing."}
  - {name: mxid_age,            type: int64, unit: multixacts, description: Age of its oldest MultiXact id.}
  - {name: mxid_freeze_max_age, type: int64, unit: multixacts, description: The setting autovacuum_multixact_freeze_max_age.}
  - {name: mxid_percent,        type: float64, unit: percent, description: mxid_age as a share of 2^31.}
key: [database_name]
query: |
  SELECT datname AS database_name,
         age(datfrozenxid) AS xid_age, current_setting('autovacuum_freeze_max_age')::int8 AS xid_freeze_max_age,
         age(datfrozenxid) / 2 ^ 31 * 100 AS xid_percent,
         mxid_age(datminmxid) AS mxid_age, current_setting('autovacuum_multixact_freeze_max_age')::int8 AS mxid_freeze_max_age,
         mxid_age(datminmxid) / 2 ^ 31 * 100 AS mxid_percent
  FROM pg_database
  WHERE datconnlimit <> -2 -- half dropped, so vacuum ignores it
