// Reads blocking chains and deadlocks into the sessions and waits that a graph draws.

import { formatNumber } from "./format.js";

/** @import {Row} from "./api.js" */
/** @import {Session, Waits} from "./graph.js" */

const joined = (/** @type {unknown[]} */ ...parts) => parts.filter(Boolean).join(" · ");

/**
 * @param {Row[]} rows an answer to blocking_chain
 * @returns {Waits}
 */
export function chainOf(rows) {
  const waiting = new Set(rows.map((row) => String(row.blocked_session)));
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  for (const side of ["blocked", "blocker"]) {
    for (const row of rows) {
      const id = String(row[`${side}_session`]);
      const facts = joined(row[`${side}_state`], row[`${side}_login`], row[`${side}_application`]);
      const text = String(row[`${side}_text`] ?? "");
      sessions.set(id, { id, title: `Session ${id}`, mark: waiting.has(id) ? undefined : "head blocker", facts, text });
    }
  }
  const waits = rows.map((row) => ({
    waiter: String(row.blocked_session),
    holder: String(row.blocker_session),
    label: [row.wait, typeof row.wait_time_ms === "number" && formatNumber(row.wait_time_ms, "ms")]
      .filter(Boolean)
      .join("\n"),
  }));
  return { sessions: [...sessions.values()], waits };
}

/**
 * @param {Record<string, any>[]} processes
 * @param {Record<string, string>[]} edges
 * @returns {Waits}
 */
function sqlServerDeadlock(processes, edges) {
  const sessions = processes.map((p) => ({
    id: p.id,
    title: `Session ${p.session_id}${p.ecid > 0 ? `, thread ${p.ecid}` : ""}`,
    mark: p.victim ? "victim" : undefined,
    facts: joined(p.login_name, p.program_name, p.host_name, p.isolation_level),
    text: p.statement ?? p.text ?? "",
  }));
  const waits = edges.map(({ waiter = "", owner = "", waiter_mode, owner_mode, object_name, index_name, resource }) => {
    const modes = joined(waiter_mode && `wants ${waiter_mode}`, owner_mode && `held ${owner_mode}`);
    return { waiter, holder: owner, label: [modes, object_name ?? resource, index_name].filter(Boolean).join("\n") };
  });
  return { sessions, waits };
}

/**
 * @param {string} text
 * @returns {Waits}
 */
function postgresDeadlock(text) {
  /** @type {{pid: number, blocked_by: number, lock_mode: string, resource: string, statement?: string}[]} */
  const edges = JSON.parse(text);
  return {
    sessions: edges.map(({ pid, statement }, i) => ({
      id: String(pid),
      title: `Session ${pid}`,
      mark: i === 0 ? "victim" : undefined,
      facts: "",
      text: statement ?? "",
    })),
    waits: edges.map((edge) => ({
      waiter: String(edge.pid),
      holder: String(edge.blocked_by),
      label: `wants ${edge.lock_mode}\n${edge.resource}`,
    })),
  };
}

/** @param {unknown} json is absent from a deadlock that was imported without it */
const listIn = (json) => JSON.parse(String(json ?? null)) ?? [];

/** @param {Row} row an answer to deadlock */
export const deadlockOf = ({ graph, processes, edges }) =>
  graph ? postgresDeadlock(String(graph)) : sqlServerDeadlock(listIn(processes), listIn(edges));
