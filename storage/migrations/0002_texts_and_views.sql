-- Baselines are two parts in a compact encoding. Each counter's next reading is a first sight.
ALTER TABLE checkpoints DROP COLUMN baselines;
ALTER TABLE checkpoints ADD COLUMN baseline_base bytea;
ALTER TABLE checkpoints ADD COLUMN baseline_changes bytea;

-- The values of once_per columns, each once for its server.
CREATE TABLE tidemark_texts (
    server_id       bigint      NOT NULL,
    table_name      text        NOT NULL,
    column_name     text        NOT NULL,
    hash            bigint      NOT NULL,
    collection_time timestamptz NOT NULL,
    body            text        NOT NULL
);

-- The views that Tidemark made, in the order of their making.
CREATE TABLE tidemark_views (
    ordinal    bigint NOT NULL,
    name       text   NOT NULL,
    definition text   NOT NULL
);
