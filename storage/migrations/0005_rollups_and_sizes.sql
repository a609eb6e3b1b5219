-- A table's hourly rollup holds all of a server's rows that were collected before rolled_until.
CREATE TABLE tidemark_rollups (
    server_id    bigint      NOT NULL,
    table_name   text        NOT NULL,
    rolled_until timestamptz NOT NULL
);

-- The last day's sizes, from which status shows growth.
CREATE TABLE tidemark_sizes (
    table_name  text        NOT NULL,
    measured_at timestamptz NOT NULL,
    row_count   bigint      NOT NULL,
    size_bytes  bigint      NOT NULL
);
