// The plugin's answers to the host's calls.
import { opendir } from "node:fs/promises";
import { Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { encodeBatch } from "./batch.js";
import { changedFiles } from "./folder.js";
import type { Clock } from "./generated/tidemark/v1/Clock.js";
import type { CollectRequest__Output } from "./generated/tidemark/v1/CollectRequest.js";
import type { CollectResponse } from "./generated/tidemark/v1/CollectResponse.js";
import type { DescribeResponse } from "./generated/tidemark/v1/DescribeResponse.js";
import type { Error as PluginError } from "./generated/tidemark/v1/Error.js";
import type { ProbeResponse } from "./generated/tidemark/v1/ProbeResponse.js";
import type { Handlers } from "./serve.js";

const description: DescribeResponse = {
  version: "1.0.0",
  engines: [{ name: "folder", urlSchemes: ["file"] }],
  collectors: [
    {
      name: "backup_files",
      description: "Each file in a backup folder, with its latest size.",
      engine: "folder",
      kind: "upserts",
      interval: "5m",
      columns: [
        { name: "name", type: "text" },
        { name: "size_bytes", type: "int64" },
        { name: "modified_at", type: "timestamptz" },
        { name: "changed_at", type: "timestamptz" },
      ],
      key: ["name"],
      // A copy can keep an old modification time, but its change time is new.
      watermark: { column: "changed_at", cacheable: true },
    },
  ],
};

/** Each configured server's folder, by handle. */
const folders = new Map<string, string>();

export const backups: Handlers = {
  Describe(_call, reply): void {
    reply(null, description);
  },

  Configure({ request }, reply): void {
    try {
      folders.set(request.handle, fileURLToPath(request.url));
      reply(null, {});
    } catch {
      // The cause may quote the URL, and a URL may hold a password.
      reply(null, { error: { class: "data", message: "the URL names no local folder; write file:///path/to/folder" } });
    }
  },

  Release({ request }, reply): void {
    folders.delete(request.handle);
    reply(null, {});
  },

  Probe({ request }, reply): void {
    void probe(request.handle).then((response) => reply(null, response));
  },

  Collect(call): void {
    // The pipeline waits for a slow host. It fails only on a cancel, when nobody is left to tell.
    pipeline(Readable.from(collect(call.request)), call as Writable).catch(() => {});
  },
};

async function probe(handle: string): Promise<ProbeResponse> {
  try {
    await (await opendir(folderOf(handle))).close();
    return { clock: now() };
  } catch (error) {
    return { error: classify(error) };
  }
}

async function* collect(request: CollectRequest__Output): AsyncGenerator<CollectResponse> {
  const horizon = now(); // before the read, so that the mark cannot pass a file that appears during it
  const since = request.since === undefined ? undefined : BigInt(request.since);
  try {
    for await (const files of changedFiles(folderOf(request.handle), since)) {
      yield files.length > 0 ? { batch: encodeBatch(files) } : {}; // an empty message keeps the timeout away
    }
    yield { trailer: { horizon } };
  } catch (error) {
    yield { trailer: { error: classify(error) } };
  }
}

function folderOf(handle: string): string {
  const folder = folders.get(handle);
  if (folder === undefined) {
    throw new Error(`server "${handle}" has not been configured`);
  }
  return folder;
}

function now(): Clock {
  return { utc: String(Date.now() * 1000) };
}

function classify(error: unknown): PluginError {
  const { code, message } = error as NodeJS.ErrnoException;
  switch (code) {
    case "ENOENT":
    case "ENOTDIR":
      return { class: "unreachable", message: `${message}; check the URL, and that the folder is mounted` };
    case "EACCES":
    case "EPERM":
      return { class: "permission", message: `${message}; let the host's user read the folder` };
    default:
      return { class: "internal", message };
  }
}
