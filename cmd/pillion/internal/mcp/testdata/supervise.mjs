// Supervises one turn through npm's MCP client, which holds every result to its output schema.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);

async function connect() {
  const client = new Client({ name: "supervisor", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  assert.equal((await client.listTools()).tools.length, 10);
  return client;
}

let client = await connect();

async function attempt(tool, input) {
  return client.callTool({ name: `pillion_${tool}`, arguments: input }, undefined, { timeout: 120_000 });
}

async function call(tool, input) {
  const { isError, structuredContent } = await attempt(tool, input);
  assert.ok(!isError, JSON.stringify(structuredContent));
  return structuredContent;
}

async function observeUntil(taskId, holds) {
  for (;;) {
    const news = await call("observe", { taskId, waitSeconds: 50 });
    if (holds(news)) return news;
    assert.match(news.state, /submitted|working/, JSON.stringify(news));
  }
}

assert.equal((await call("status")).executors[0].readiness, "ready");
const model = (await call("models")).models.find((m) => m.efforts?.length > 1);
const order = { prompt: "escalate touch approved", model: model.id, effort: model.efforts[0], idempotencyKey: "first" };
const { taskId, contextId, effort } = await call("turn", order);
assert.equal(effort, order.effort);

const { request } = await observeUntil(taskId, (news) => news.request);
assert.match(request.text, /touch approved/);
await call("steer", { taskId, prompt: "exec echo steered; exit 3 ~~ hang" });
await call("respond", { taskId, requestId: request.id, decision: "accept" });
const { cursor, items } = await observeUntil(taskId, (news) => news.items?.some((item) => item.exitCode === 3));
assert.match(items.at(-1).text, /echo steered/);
await call("checkpoint_update", { contextId, version: 0, text: JSON.stringify({ taskId, cursor }) });

await client.close();
client = await connect();

const { conversations } = await call("threads");
const checkpoint = await call("checkpoint_read", { contextId: conversations[0].contextId });
const place = JSON.parse(checkpoint.text);
const resumed = await call("observe", place);
assert.deepEqual([resumed.state, resumed.items], ["working", undefined]);
assert.equal((await call("turn", order)).taskId, place.taskId);
assert.equal((await call("interrupt", { taskId: place.taskId })).state, "canceled");
assert.equal((await call("observe", { taskId: place.taskId })).state, "canceled");

const stale = await attempt("checkpoint_update", { contextId, version: 0, text: "stale" });
assert.deepEqual([stale.isError, stale.structuredContent.error.code], [true, "conflict"]);
assert.equal((await call("checkpoint_update", { contextId, version: checkpoint.version, text: "done" })).version, 2);

const next = await call("turn", { contextId, prompt: "carry on" });
const { answer } = await observeUntil(next.taskId, (news) => news.answer);
assert.equal(answer.text, `echo: carry on | model=${order.model} effort=${order.effort} users=3`);
await client.close();
