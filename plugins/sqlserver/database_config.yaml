name: database_config
description: Each database's options.
engine: sqlserver
kind: snapshot
interval: 24h
requires: {grants: [VIEW ANY DATABASE]}
columns:
  - {name: database_name, type: text, description: The database.}
  - {name: compatibility_level, type: int64, description: Such as 160.}
  - {name: collation_name, type: text, description: Its collation. NULL while it is closed.}
  - {name: recovery_model_desc, type: text, description: "FULL, BULK_LOGGED or SIMPLE."}
  - {name: page_verify_option_desc, type: text, description: "CHECKSUM, TORN_PAGE_DETECTION or NONE."}
  - {name: snapshot_isolation_state_desc, type: text, description: Whether snapshot transactions are allowed.}
  - {name: is_read_committed_snapshot_on, type: bool, description: Read committed reads row versions.}
  - {name: is_read_only, type: bool, description: It takes no writes.}
  - {name: is_auto_close_on, type: bool, description: It closes when its last user leaves.}
  - {name: is_auto_shrink_on, type: bool, description: Its files shrink by themselves.}
  - {name: is_auto_create_stats_on, type: bool, description: Missing statistics are created.}
  - {name: is_auto_update_stats_on, type: bool, description: Stale statistics are updated.}
  - {name: is_auto_update_stats_async_on, type: bool, description: Queries do not wait for that update.}
  - {name: is_parameterization_forced, type: bool, description: Literals become parameters.}
  - {name: is_query_store_on, type: bool, description: Query Store is asked for. query_store_health has its real state.}
  - {name: is_encrypted, type: bool, description: Transparent data encryption is on.}
  - {name: is_trustworthy_on, type: bool, description: Its modules may reach outside it.}
  - {name: is_db_chaining_on, type: bool, description: Ownership chains may cross into it.}
  - {name: is_broker_enabled, type: bool, description: Service Broker is on.}
  - {name: is_cdc_enabled, type: bool, description: Change data capture is on.}
  - {name: delayed_durability_desc, type: text, description: "DISABLED, ALLOWED or FORCED."}
  - {name: target_recovery_time_in_seconds, type: int64, unit: s, description: "The aim of indirect checkpoints, or 0."}
  - {name: is_accelerated_database_recovery_on, type: bool, description: Accelerated database recovery is on. NULL before 2019.}
  - {name: is_optimized_locking_on, type: bool, description: Optimized locking is on. NULL before 2025.}
key: [database_name]
query: |
  SELECT /* tidemark:database_config */
         d.name AS database_name, d.compatibility_level, d.collation_name, d.recovery_model_desc, d.page_verify_option_desc,
         d.snapshot_isolation_state_desc, d.is_read_committed_snapshot_on, d.is_read_only, d.is_auto_close_on, d.is_auto_shrink_on,
         d.is_auto_create_stats_on, d.is_auto_update_stats_on, d.is_auto_update_stats_async_on, d.is_parameterization_forced,
         d.is_query_store_on, d.is_encrypted, d.is_trustworthy_on, d.is_db_chaining_on, d.is_broker_enabled, d.is_cdc_enabled,
         d.delayed_durability_desc, d.target_recovery_time_in_seconds,
         CAST({{is_accelerated_database_recovery_on}} AS bit) AS is_accelerated_database_recovery_on,
         CAST({{is_optimized_locking_on}} AS bit) AS is_optimized_locking_on
  FROM sys.databases AS d;
variants:
  # A managed instance has the columns of 2022 or later, by its update policy.
  - {on: managed_instance, parts: {is_optimized_locking_on: "NULL"}}
  - {version: 2025, parts: {is_optimized_locking_on: d.is_optimized_locking_on}}
  - {version: 2019, parts: {is_accelerated_database_recovery_on: d.is_accelerated_database_recovery_on}}
