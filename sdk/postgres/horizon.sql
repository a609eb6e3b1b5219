-- The clock, the start of the oldest open client transaction in this database, and the
-- transactions whose start this login cannot see: other users' and prepared ones.
WITH others AS MATERIALIZED (
    SELECT pid, xact_start, state
    FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
      AND (backend_type IS NULL OR backend_type = 'client backend')
), hidden AS MATERIALIZED (
    SELECT pid FROM others WHERE state IS NULL OR state = 'disabled' -- by track_activities
)
SELECT (extract(epoch FROM now()) * 1e6)::int8,
       (extract(epoch FROM least(now(), (SELECT min(xact_start) FROM others))) * 1e6)::int8,
       -- A prepared transaction outlives a restart.
       (extract(epoch FROM least(pg_postmaster_start_time(), (SELECT min(prepared) FROM pg_prepared_xacts WHERE database = current_database()))) * 1e6)::int8,
       extract(timezone FROM now())::int8,
       -- The least offset of the last day, in case the clocks went forward since a transaction began.
       least(extract(timezone FROM now()), extract(timezone FROM now() - interval '24 hours'))::int8,
       (SELECT string_agg(pid || '@' || virtualxid, ' ')
        FROM pg_locks
        WHERE EXISTS (SELECT FROM hidden) AND locktype = 'virtualxid' AND granted AND pid IN (SELECT pid FROM hidden)),
       (SELECT string_agg(transaction::text, ' ') FROM pg_prepared_xacts WHERE database = current_database())
