// The source: the files in one folder.
import type { BigIntStats } from "node:fs";
import { readdir, stat } from "node:fs/promises";

/** One row. Times are microseconds since 1970. */
export interface BackupFile {
  name: string;
  sizeBytes: bigint;
  modifiedAt: bigint;
  changedAt: bigint;
}

const PAGE_SIZE = 1000;

/** Yields the files that changed at or after since, one page of the listing at a time. A page may be empty. */
export async function* changedFiles(folder: string, since: bigint | undefined): AsyncGenerator<BackupFile[]> {
  // Names stay bytes, or one that is not UTF-8 could not be found again.
  const names = await readdir(folder, { encoding: "buffer" });
  for (let start = 0; start < names.length; start += PAGE_SIZE) {
    const page = await Promise.all(names.slice(start, start + PAGE_SIZE).map((name) => describeFile(folder, name)));
    yield page.filter((file) => file !== undefined).filter((file) => since === undefined || file.changedAt >= since);
  }
}

async function describeFile(folder: string, name: Buffer): Promise<BackupFile | undefined> {
  let stats: BigIntStats;
  try {
    stats = await stat(Buffer.concat([Buffer.from(`${folder}/`), name]), { bigint: true });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") {
      return undefined; // removed since the listing
    }
    throw error;
  }
  if (!stats.isFile()) {
    return undefined;
  }
  return {
    name: name.toString(),
    sizeBytes: stats.size,
    modifiedAt: stats.mtimeNs / 1000n,
    changedAt: stats.ctimeNs / 1000n,
  };
}
