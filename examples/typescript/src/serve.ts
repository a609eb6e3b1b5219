// Start-up, which is the same for every plugin. docs/protocol.md explains each step.
import { X509Certificate } from "node:crypto";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { loadPackageDefinition, Server, ServerCredentials } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { generate } from "selfsigned";
import type { PluginHandlers } from "./generated/tidemark/v1/Plugin.js";
import type { ProtoGrpcType } from "./generated/tidemark.js";

const PROTOCOL_VERSION = 1;

/** The calls that a plugin answers. gRPC reports the rest as unimplemented, which the host accepts. */
export type Handlers = Pick<PluginHandlers, "Describe" | "Configure" | "Release" | "Probe" | "Collect">;

/** Serves the host that started this process, until that host ends. */
export async function serve(handlers: Handlers): Promise<void> {
  const { TIDEMARK_PLUGIN: cookie, PLUGIN_CLIENT_CERT: hostCert, PLUGIN_UNIX_SOCKET_DIR: socketDir } = process.env;
  if (cookie !== "collector" || !hostCert || !socketDir) {
    console.error("This is a Tidemark plugin. Link it into the host's plugin_dir, or try: tidemark plugin test PATH");
    process.exit(1);
  }
  // The host holds stdin open for as long as it lives.
  process.stdin.on("end", () => process.exit(0)).resume();

  // These options match those of `npm run generate`, so the generated types are true.
  const proto = loadSync(fileURLToPath(new URL("tidemark.proto", import.meta.url)), {
    longs: String,
    enums: String,
    defaults: true,
    oneofs: true,
  });
  const server = new Server();
  server.addService((loadPackageDefinition(proto) as unknown as ProtoGrpcType).tidemark.v1.Plugin.service, handlers);

  const own = await generate([{ name: "commonName", value: "localhost" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value: "localhost" }] }],
  });
  const keyPair = { private_key: Buffer.from(own.private), cert_chain: Buffer.from(own.cert) };
  const hostOnly = ServerCredentials.createSsl(Buffer.from(hostCert), [keyPair], true);
  const socket = join(socketDir, "plugin.sock");
  await promisify(server.bindAsync.bind(server))(`unix:${socket}`, hostOnly);

  const cert = new X509Certificate(own.cert).raw.toString("base64").replace(/=+$/, "");
  console.log(`1|${PROTOCOL_VERSION}|unix|${socket}|grpc|${cert}`);
}
