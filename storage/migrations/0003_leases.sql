-- The hosts that share the store. An id lasts until its host stops or is evicted.
CREATE TABLE tidemark_hosts (
    host_id    bigint      PRIMARY KEY,
    name       text        NOT NULL,
    -- The servers in its config, as a JSON array of names.
    servers    text        NOT NULL,
    lease_ms   bigint      NOT NULL,
    renewed_at timestamptz NOT NULL
);

CREATE TABLE tidemark_leases (
    server_name text   PRIMARY KEY,
    host_id     bigint NOT NULL
);
