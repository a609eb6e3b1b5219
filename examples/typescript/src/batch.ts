// Rows on the wire.
import type { Vector } from "apache-arrow";
import { Int64, makeVector, Table, TimestampMicrosecond, tableToIPC, Utf8, vectorFromArray } from "apache-arrow";
import type { BackupFile } from "./folder.js";

/** Encodes files as one whole Arrow IPC stream. */
export function encodeBatch(files: BackupFile[]): Uint8Array {
  const names = files.map((file) => file.name);
  const words = (value: (file: BackupFile) => bigint): BigInt64Array => BigInt64Array.from(files, value);
  const table = new Table({
    // Without a type, Arrow would choose a dictionary, which the host refuses.
    name: vectorFromArray(names, new Utf8()),
    size_bytes: makeVector({ type: new Int64(), data: words((file) => file.sizeBytes) }),
    modified_at: instants(words((file) => file.modifiedAt)),
    changed_at: instants(words((file) => file.changedAt)),
  });
  return tableToIPC(table, "stream");
}

/** Takes raw microseconds, because a Date keeps only milliseconds. */
function instants(micros: BigInt64Array): Vector<TimestampMicrosecond> {
  return makeVector({ type: new TimestampMicrosecond("UTC"), data: micros });
}
