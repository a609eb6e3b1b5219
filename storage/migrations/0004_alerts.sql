-- A row for each alert that is pending, firing, or resolved within its cooldown.
CREATE TABLE tidemark_alerts (
    server_id     bigint      NOT NULL,
    rule          text        NOT NULL,
    subject       text        NOT NULL,
    state         text        NOT NULL,
    severity      text        NOT NULL,
    value         double precision,
    unit          text        NOT NULL,
    detail        text        NOT NULL,
    since         timestamptz NOT NULL,
    -- Past stale_at its next sample is overdue.
    sampled_at    timestamptz NOT NULL,
    stale_at      timestamptz NOT NULL,
    -- The last sample counted, and how many in a row have spoken against the state.
    sample        text        NOT NULL,
    streak        bigint      NOT NULL,
    -- What has been sent, and what is held back.
    channels      text        NOT NULL,
    told_at       timestamptz,
    told_severity text        NOT NULL,
    risen         boolean     NOT NULL,
    withheld      boolean     NOT NULL
);

-- Every change to a server's alerts raises its serial, and only from the value that was read.
CREATE TABLE tidemark_alert_serials (
    server_id bigint PRIMARY KEY,
    serial    bigint NOT NULL
);

CREATE TABLE tidemark_alert_history (
    server_id  bigint      NOT NULL,
    serial     bigint      NOT NULL,
    event_time timestamptz NOT NULL,
    rule       text        NOT NULL,
    subject    text        NOT NULL,
    event      text        NOT NULL,
    severity   text        NOT NULL,
    value      double precision,
    unit       text        NOT NULL,
    detail     text        NOT NULL,
    since      timestamptz NOT NULL,
    muted      boolean     NOT NULL,
    channels   text        NOT NULL
);

-- A message stays until its channel has taken it. One that was given up has no next_attempt.
CREATE TABLE tidemark_alert_outbox (
    server_id    bigint      NOT NULL,
    serial       bigint      NOT NULL,
    channel      text        NOT NULL,
    queued_at    timestamptz NOT NULL,
    message      text        NOT NULL,
    attempts     bigint      NOT NULL,
    next_attempt timestamptz,
    error        text        NOT NULL
);

-- An empty server, rule or subject stands for all.
CREATE TABLE tidemark_alert_mutes (
    server     text        NOT NULL,
    rule       text        NOT NULL,
    subject    text        NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    reason     text        NOT NULL
);
