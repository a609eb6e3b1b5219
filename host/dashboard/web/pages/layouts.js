// What each engine's card and tabs show. An engine that is not here has its collectors' own pages.

import { badge, h } from "../lib/dom.js";
import { formatNumber } from "../lib/format.js";
import { day, hour } from "../lib/time.js";
import { serverPath } from "../lib/view.js";
import { alertsSummary } from "./alerts.js";
import { blockingPanels, deadlockPanels, headBlockersSummary } from "./blocking.js";
import { chartPanel, perBucket, tablePanel } from "./panels.js";
import { queriesTab, topQueries } from "./queries.js";

/** @import {Row} from "../lib/api.js" */
/** @import {Child} from "../lib/dom.js" */
/** @import {ChartSpec, Server} from "./panels.js" */
/** @import {QuerySpec} from "./queries.js" */
/** @typedef {(server: Server) => Child[]} Tab */
/** @typedef {{name: string, vitals: string[], trend?: {title: string, top: number}, tabs: Record<string, Tab>}} Layout */
/** @typedef {[title: string, question: string, spec: ChartSpec]} Lane */

/**
 * Charts on one time axis. One whose collector cannot apply to this server is left out, unless it stands alone.
 * @param {Server} server
 * @param {Lane[]} all
 * @param {string} [kind]
 */
function lanes(server, all, kind = "") {
  const applies = (/** @type {Lane} */ [, , { every }]) =>
    server.collection.streams.some((s) => s.collector === every && s.status !== "not_applicable");
  const shown = all.some(applies) ? all.filter(applies) : all;
  return h(
    "div",
    { class: `lanes ${kind}` },
    shown.map((lane) => chartPanel(server, ...lane)),
  );
}

/**
 * @param {Server} server
 * @param {Lane[]} charts
 * @param {QuerySpec} queries
 */
function overview(server, charts, queries) {
  const waits = tablePanel(server, "Top waits", "top_waits", {
    show: ["wait", "share_percent", "wait_time_ms", "mean_wait_ms"],
    bar: "share_percent",
    pageSize: 5,
  });
  const side = h(
    "div",
    { class: "side" },
    waits,
    topQueries(server, queries, true),
    headBlockersSummary(server),
    alertsSummary(server.page),
  );
  return [h("div", { class: "split" }, lanes(server, charts), side)];
}

/** @type {Tab} */
const configuration = (server) => [
  tablePanel(server, "Changes", "config_changes", { none: "No setting was seen to change in this range." }),
  tablePanel(server, "Settings", "config", { pageSize: 200 }),
];

/** @param {Server} server */
function sessions(server) {
  const to = Date.parse(server.page.view.get("at"));
  const [title, request] = Number.isNaN(to)
    ? ["the end of the range", {}]
    : ["the chosen moment", { from: to - hour, to }];
  return tablePanel(server, `Active at ${title}`, "sessions", { none: "No session was active.", request });
}

/**
 * @param {Server} server
 * @param {ChartSpec} source
 * @returns {Lane}
 */
function waiting({ page }, source) {
  const go = (/** @type {number} */ end) => {
    location.hash = page.view.link(serverPath(page.server, "sessions"), { at: new Date(end).toISOString() });
  };
  const drill = { hint: "the sessions then", go };
  return ["Waits", "waits", { ...source, stack: true, drill, caption: () => "average sessions" }];
}

const blocked = (/** @type {string} */ every) =>
  /** @type {Lane} */ (["Blocked sessions", "blocking", { every, stack: true, sparse: true, top: 2 }]);
const deadlocks = (/** @type {ChartSpec} */ source) =>
  /** @type {Lane} */ (["Deadlock count", "deadlock_counts", { ...source, stack: true, top: 2, caption: perBucket }]);
const lag = (/** @type {string} */ every) =>
  /** @type {Lane} */ (["Replica lag", "replica_lag", { every, unit: "bytes", top: 1024 }]);

const alarmIf = (/** @type {boolean} */ bad) => (/** @type {Row} */ _, /** @type {string} */ text) =>
  text === (bad ? "yes" : "no") ? badge(text, "critical") : text;

/** @type {QuerySpec} */
const postgresQueries = {
  collector: "pg_statement_stats",
  ranks: { time: "executions", executions: "executions", reads: "blocks_read", temp: "temp_blocks" },
  columns: ["rows", "blocks_read", "temp_blocks", "wal_bytes"],
};
const waitSamples = { every: "pg_wait_sampling", sparse: true };
const databaseStats = { every: "pg_database_stats" };

/** @type {Layout} */
const postgresql = {
  name: "PostgreSQL",
  vitals: ["commits_per_second", "active", "blocked", "sessions"],
  trend: { title: "Commits", top: 1 },
  tabs: {
    Overview: (server) =>
      overview(
        server,
        [
          ["CPU", "cpu", { every: "pg_cpu_utilization", top: 100, least: 60 }],
          waiting(server, waitSamples),
          blocked("pg_blocking"),
          ["Transactions", "throughput", databaseStats],
          ["Buffer cache", "memory", { ...databaseStats, top: 100 }],
          ["I/O", "io", databaseStats],
        ],
        postgresQueries,
      ),
    Queries: (server) => queriesTab(server, postgresQueries),
    Sessions: (server) => [lanes(server, [waiting(server, waitSamples)]), sessions(server)],
    Blocking: (server) => [lanes(server, [blocked("pg_blocking")]), ...blockingPanels(server)],
    Deadlocks: (server) => [lanes(server, [deadlocks(databaseStats)]), ...deadlockPanels(server)],
    Storage: (server) => [
      lanes(
        server,
        [
          ["Rows changed", "row_changes", databaseStats],
          ["WAL", "wal", { every: "pg_write_stats" }],
          ["Temporary files", "temp", { ...databaseStats, top: 1024 }],
          ["Checkpoints", "checkpoints", { every: "pg_write_stats", stack: true, top: 2, caption: perBucket }],
        ],
        "paired",
      ),
      tablePanel(server, "Databases", "sizes", { bar: "size_bytes" }),
    ],
    Vacuum: (server) => [
      lanes(server, [["Transaction id age", "wraparound", { every: "pg_wraparound_stats" }]]),
      tablePanel(server, "What holds vacuum back", "vacuum_holders", {
        none: "Nothing did, at the end of this range.",
      }),
      tablePanel(server, "Tables", "vacuum", { bar: "of_threshold_percent", cells: { autovacuum: alarmIf(false) } }),
    ],
    Replication: (server) => [
      lanes(server, [lag("pg_replication_stats")]),
      tablePanel(server, "Replicas", "replicas", { none: "None was connected at the end of this range." }),
      tablePanel(server, "Slots", "slots", { none: "There was none at the end of this range." }),
      tablePanel(server, "This server as a standby", "standby"),
    ],
    Backups: (server) => [tablePanel(server, "WAL archiving", "backups", { cells: { failing: alarmIf(true) } })],
    Configuration: configuration,
  },
};

/** @type {QuerySpec} */
const sqlServerQueries = {
  collector: "query_stats",
  ranks: { time: "executions", cpu: "cpu_ms", executions: "executions", reads: "logical_reads" },
  columns: ["cpu_ms", "logical_reads", "rows", "spilled_pages"],
};
const outcome = (/** @type {unknown} */ _, /** @type {string} */ text) =>
  badge(text, /succe/i.test(text) ? "ok" : /fail/i.test(text) ? "critical" : "warning");

/**
 * Draws a time with its age when the row was read. The limits are those of the view sqlserver_overdue_backups.
 * @param {string} name
 * @param {number} overdue
 */
const withAge = (name, overdue) => (/** @type {Row} */ row, /** @type {string} */ text) => {
  const age = Date.parse(String(row.as_of)) - Date.parse(String(row[name]));
  const old = `${formatNumber(age, "ms")} old`;
  const late =
    age > overdue && !(name === "last_log" && (row.recovery_model === "SIMPLE" || row.database_name === "model"));
  return [text, " ", age >= 0 && (late ? badge(old, "warning") : h("span", { class: "facts" }, old))];
};

/** @type {Layout} */
const sqlserver = {
  name: "SQL Server",
  vitals: ["cpu_percent", "active", "blocked", "page_life_seconds"],
  trend: { title: "CPU", top: 100 },
  tabs: {
    Overview: (server) =>
      overview(
        server,
        [
          ["CPU", "cpu", { every: "cpu_utilization", stack: true, top: 100, least: 60 }],
          waiting(server, { every: "wait_stats" }),
          blocked("dmv_blocking_snapshot"),
          ["Memory", "memory", { every: "memory_stats" }],
          ["I/O latency", "io", { every: "file_io_stats" }],
        ],
        sqlServerQueries,
      ),
    Queries: (server) => queriesTab(server, sqlServerQueries),
    "Query Store": (server) => [
      tablePanel(server, "Top queries in Query Store", "query_store", {
        none: "No statement finished in this range.",
        bar: "time_share_percent",
      }),
    ],
    Sessions: (server) => [lanes(server, [waiting(server, { every: "wait_stats" })]), sessions(server)],
    Blocking: (server) => [lanes(server, [blocked("dmv_blocking_snapshot")]), ...blockingPanels(server)],
    Deadlocks: (server) => [
      lanes(server, [deadlocks({ every: "deadlocks", stamped: true, least: 60 })]),
      ...deadlockPanels(server),
    ],
    Storage: (server) => [
      lanes(
        server,
        [
          ["I/O volume", "io_volume", { every: "file_io_stats", stack: true }],
          ["I/O latency", "io", { every: "file_io_stats" }],
          ["tempdb", "tempdb", { every: "tempdb_stats", stack: true }],
          ["Page life expectancy", "page_life", { every: "memory_stats" }],
        ],
        "paired",
      ),
      tablePanel(server, "File I/O", "files", { bar: "stall_ms", pageSize: 20 }),
      tablePanel(server, "File sizes", "sizes", { bar: "size_bytes", pageSize: 20 }),
    ],
    Jobs: (server) => [
      tablePanel(server, "Job runs, from the day before the range", "jobs", {
        none: "No job ran.",
        cells: { outcome },
      }),
    ],
    Backups: (server) => [
      tablePanel(server, "Backups and CHECKDB", "backups", {
        cells: Object.fromEntries(
          Object.entries({
            last_full: 7 * day,
            last_differential: Number.POSITIVE_INFINITY,
            last_log: hour,
            last_good_checkdb: 14 * day,
          }).map(([name, overdue]) => [name, withAge(name, overdue)]),
        ),
      }),
    ],
    Replication: (server) => [
      lanes(server, [lag("ag_database_replica_states")]),
      tablePanel(server, "Availability databases", "replicas", {
        none: "There was none at the end of this range.",
        cells: { suspended: alarmIf(true), health: (_, text) => badge(text, text === "HEALTHY" ? "ok" : "critical") },
      }),
    ],
    Configuration: configuration,
  },
};

/** @type {Layout} */
const local = {
  name: "This machine",
  vitals: ["cpu_percent", "load", "memory_percent", "fullest_disk_percent"],
  trend: { title: "CPU", top: 100 },
  tabs: {
    Overview: (server) => [
      lanes(server, [
        ["CPU", "cpu", { every: "local_cpu", stack: true, top: 100 }],
        ["Load", "load", { every: "local_cpu" }],
        ["Memory", "memory", { every: "local_memory" }],
        ["Network", "network", { every: "local_network", top: 1024 }],
      ]),
      tablePanel(server, "File systems", "disks", { bar: "used_percent" }),
    ],
  },
};

const layouts = new Map(Object.entries({ postgresql, sqlserver, local }));

/**
 * @param {string} engine
 * @returns {Layout}
 */
export const layoutOf = (engine) => layouts.get(engine) ?? { name: engine, vitals: [], tabs: {} };
