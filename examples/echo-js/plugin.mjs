#!/usr/bin/env node
// A Pillion plugin written from executor.proto alone: it says each message back, word by word.
import { createHash, timingSafeEqual } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const secret = process.env.PILLION_PLUGIN_SECRET;
delete process.env.PILLION_PLUGIN_SECRET;
if (process.env.PILLION_PLUGIN !== "executor" || !secret) {
  console.error(`This is a Pillion plugin. Add it with: pillion plugin install ${process.argv[1]}`);
  process.exit(1);
}

function describe(_call, respond) {
  respond(null, { name: "echo-js", displayName: "Echo in JavaScript", version: "1.0.0" });
}

function run(stream) {
  let canceled = false;
  stream.on("cancelled", () => (canceled = true)); // The host hung up.
  stream.on("data", async ({ turn, cancel }) => {
    if (cancel) canceled = true;
    if (!turn) return;
    const prompt = turn.input.map((part) => part.text || part.dataJson).join("\n\n");
    stream.write({ put: { id: "echo", answer: {} } });
    for (const text of prompt.split(/(?<= )/)) {
      if (canceled) break;
      stream.write({ append: { id: "echo", text } });
      await sleep(10); // A real agent would be thinking.
    }
    stream.write({ outcome: { canceled } });
    stream.end();
  });
}

// Only the host that started this process may call it.
function requireSecret(_method, call) {
  const digest = (text) => createHash("sha256").update(text).digest();
  const onReceiveMetadata = (metadata, next) => {
    if (timingSafeEqual(digest(metadata.get("pillion-secret").join("")), digest(secret))) next(metadata);
    else call.sendStatus({ code: grpc.status.UNAUTHENTICATED, details: "wrong secret" });
  };
  return new grpc.ServerInterceptingCall(call, { start: (next) => next({ onReceiveMetadata }) });
}

const proto = fileURLToPath(new URL("../../executor/executor.proto", import.meta.url));
const server = new grpc.Server({ interceptors: [requireSecret], "grpc.max_receive_message_length": 256 << 20 });
server.addService(loadSync(proto, { defaults: true })["pillion.executor.v1.Executor"], { describe, run });

const socket = join(process.env.PLUGIN_UNIX_SOCKET_DIR, "plugin.sock");
server.bindAsync(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
  console.log(`1|1|unix|${socket}|grpc`);
});
process.on("SIGTERM", () => process.exit(0));
