CREATE TABLE store_format (
    version bigint NOT NULL
);

CREATE TABLE servers (
    server_id bigint PRIMARY KEY,
    name      text   NOT NULL UNIQUE
);

-- A collector stays here after it is unloaded, so that its table is still purged.
CREATE TABLE census (
    collector        text    NOT NULL,
    plugin           text    NOT NULL,
    engine           text    NOT NULL,
    kind             text    NOT NULL,
    table_name       text    NOT NULL,
    watermark_column text    NOT NULL,
    utc_twin         text    NOT NULL,
    numeric_twin     text    NOT NULL,
    per_database     text    NOT NULL,
    cacheable        boolean NOT NULL,
    second_writer    boolean NOT NULL,
    declaration      text    NOT NULL,
    -- The collector has since moved to another table.
    former           boolean NOT NULL DEFAULT false
);

CREATE TABLE checkpoints (
    server_id     bigint  NOT NULL,
    collector     text    NOT NULL,
    database_name text    NOT NULL,
    version       bigint  NOT NULL DEFAULT 0,
    -- The stream's place. Each is microseconds since 1970, or an id.
    mark          bigint,
    frame         text    NOT NULL DEFAULT '',
    numeric_mark  bigint,
    seal          bigint,
    seal_twin     bigint,
    latest        bigint,
    flags         bigint  NOT NULL DEFAULT 0,
    state         bytea,
    baselines     bytea,
    committed_at  timestamptz,
    -- Its last run, so that status need not scan the log.
    last_run      timestamptz,
    last_success  timestamptz,
    status        text    NOT NULL DEFAULT '',
    failing       boolean NOT NULL DEFAULT false,
    rows_read     bigint  NOT NULL DEFAULT 0,
    rows_stored   bigint  NOT NULL DEFAULT 0,
    rows_dropped  bigint  NOT NULL DEFAULT 0,
    message       text    NOT NULL DEFAULT '',
    report        text    NOT NULL DEFAULT '',
    PRIMARY KEY (server_id, collector, database_name)
);

CREATE TABLE collection_log (
    server_id       bigint           NOT NULL,
    collector       text             NOT NULL,
    database_name   text             NOT NULL,
    collection_time timestamptz      NOT NULL,
    duration_ms     double precision NOT NULL,
    status          text             NOT NULL,
    rows_read       bigint           NOT NULL,
    rows_stored     bigint           NOT NULL,
    message         text             NOT NULL
);
