# Upserts: a job's latest row replaces the stored one.
name: app_jobs
description: The latest state of each job in an application's queue table.
engine: postgresql
kind: upserts
columns:
  - {name: id,         type: int64}
  - {name: queue,      type: text}
  - {name: state,      type: text}
  - {name: attempts,   type: int64}
  - {name: updated_at, type: timestamptz}
key: [id]
watermark:
  column: updated_at
  cacheable: true
query: |
  SELECT id, queue, state, attempts, updated_at FROM jobs WHERE updated_at >= @since
