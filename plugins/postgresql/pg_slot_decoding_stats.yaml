name: pg_slot_decoding_stats
description: What each logical replication slot has decoded, and how much of it spilled to disk.
engine: postgresql
kind: counters
interval: 5m
requires: {version: "14"}
epoch: stats_reset
columns:
  - {name: slot_name,           type: text, description: The slot.}
  - {name: total_transactions,  type: int64, counter: true, unit: transactions, description: Transactions decoded and sent.}
  - {name: total_bytes,         type: int64, counter: true, unit: bytes, description: Their changes.}
  - {name: spill_transactions,  type: int64, counter: true, unit: transactions, description: Transactions that outgrew logical_decoding_work_mem and went to disk.}
  - {name: spill_bytes,         type: int64, counter: true, unit: bytes, description: Changes written to disk.}
  - {name: stream_transactions, type: int64, counter: true, unit: transactions, description: Transactions that were sent before they committed.}
  - {name: stream_bytes,        type: int64, counter: true, unit: bytes, description: Changes sent in that way.}
  - {name: stats_reset,         type: timestamptz, description: When its counters were last reset.}
key: [slot_name]
query: |
  SELECT slot_name, total_txns AS total_transactions, total_bytes, spill_txns AS spill_transactions, spill_bytes,
         stream_txns AS stream_transactions, stream_bytes, stats_reset
  FROM pg_stat_replication_slots
