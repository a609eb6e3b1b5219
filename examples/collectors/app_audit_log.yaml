# Events with a UTC twin. The table has always had a local time, and its newer rows also have the instant.
# The mark turns to UTC at the first row with both, so the repeated autumn hour is not lost.
name: app_audit_log
description: An application's audit trail.
engine: postgresql
kind: events
columns:
  - {name: id,            type: int64}
  - {name: logged_at,     type: timestamp}
  - {name: logged_at_utc, type: timestamptz}
  - {name: user_name,     type: text}
  - {name: action,        type: text}
key: [id]
watermark:
  column: logged_at
  utc_twin: logged_at_utc
  cacheable: true
query: |
  SELECT id, logged_at, logged_at_utc, user_name, action
  FROM audit_log
  WHERE logged_at >= @since_local
    -- A row with no twin is read while it is recent in any zone, so that old ones are not read for ever.
    AND (logged_at_utc >= @since_utc OR (logged_at_utc IS NULL AND logged_at >= @since_utc - interval '2 days'))
