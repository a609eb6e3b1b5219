name: pvs_stats
description: The persistent version store of each database that has accelerated database recovery.
engine: sqlserver
kind: snapshot
interval: 1h
retention: 90d
per_database: database_name
requires: {version: 2019, grants: [VIEW SERVER STATE, VIEW ANY DEFINITION]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: persistent_version_store_size_kb, type: int64, unit: kB, description: Row versions that are kept off their rows.}
  - {name: online_index_version_store_size_kb, type: int64, unit: kB, description: Row versions for online index builds.}
  - {name: data_size_kb, type: int64, unit: kB, description: "The size of the database's data files."}
  - {name: current_aborted_transaction_count, type: int64, unit: transactions, description: Aborted transactions that are still to be cleaned up.}
  - {name: oldest_active_transaction_id, type: int64, description: "The oldest open transaction, which can hold the cleaning back."}
  - {name: offrow_version_cleaner_start_time, type: timestamp, description: "When the cleaner last started, as the server gives it."}
  - {name: offrow_version_cleaner_end_time, type: timestamp, description: When it last finished.}
key: [database_name]
query: |
  SELECT /* tidemark:pvs_stats */
         DB_NAME(p.database_id) AS database_name, p.persistent_version_store_size_kb, p.online_index_version_store_size_kb,
         (SELECT SUM(CAST(f.size AS bigint)) * 8 FROM {{files}}) AS data_size_kb,
         p.current_aborted_transaction_count, p.oldest_active_transaction_id,
         CAST(p.offrow_version_cleaner_start_time AS datetime2) AS offrow_version_cleaner_start_time,
         CAST(p.offrow_version_cleaner_end_time AS datetime2) AS offrow_version_cleaner_end_time
  FROM sys.dm_tran_persistent_version_store_stats AS p
  WHERE {{wanted}};
variants:
  - on: azuredb
    parts:
      files: sys.database_files AS f WHERE f.type = 0
      wanted: p.database_id = DB_ID()
  - parts:
      files: sys.master_files AS f WHERE f.type = 0 AND f.database_id = p.database_id
      # The store outlasts the option until it has been cleaned.
      wanted: >-
        EXISTS (SELECT 1 FROM sys.databases AS d WHERE d.database_id = p.database_id
        AND (d.is_accelerated_database_recovery_on = 1 OR p.persistent_version_store_size_kb > 0))
