// Drives a host with one generation of @a2a-js/sdk, given only its URL and token.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

const [sdk, transport, url, token, name] = process.argv.slice(2);
const core = await import(sdk);
const { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } = await import(`${sdk}/client`);

const fetchImpl = (input, init) => {
  const headers = new Headers(init?.headers);
  headers.set("Authorization", `Bearer ${token}`);
  return fetch(input, { ...init, headers });
};
const Transport = transport === "JSONRPC" ? JsonRpcTransportFactory : RestTransportFactory;
const client = await new ClientFactory({ transports: [new Transport({ fetchImpl })] }).createFromUrl(url);

// What the generations spell differently.
const hook = { id: "hook", url: "http://127.0.0.1:9/" };
const v = {
  "a2a-v1": {
    request: (part, more) => core.SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [part], ...more } }),
    event: (e) => e.payload.value,
    state: (e) => core.taskStateToJSON(e.status.state).replace("TASK_STATE_", "").replace("_", "-").toLowerCase(),
    content: (part, kind) => (part.content.$case === kind ? part.content.value : undefined),
    setHook: (taskId) => client.createTaskPushNotificationConfig(core.TaskPushNotificationConfig.fromJSON({ taskId, ...hook })),
    hooks: async (taskId) => (await client.listTaskPushNotificationConfig({ taskId })).configs,
    deleteHook: (taskId) => client.deleteTaskPushNotificationConfig({ taskId, id: hook.id }),
  },
  "a2a-v03": {
    request: (part, more) => ({ message: { kind: "message", messageId: randomUUID(), role: "user", parts: [{ kind: Object.keys(part)[0], ...part }], ...more } }),
    event: (e) => e,
    state: (e) => e.status.state,
    content: (part, kind) => part[kind],
    setHook: (taskId) => client.setTaskPushNotificationConfig({ taskId, pushNotificationConfig: hook }),
    hooks: (id) => client.listTaskPushNotificationConfig({ id }),
    deleteHook: (id) => client.deleteTaskPushNotificationConfig({ id, pushNotificationConfigId: hook.id }),
  },
}[sdk];

const textOf = (e) => (e.artifacts ?? [e.artifact]).flatMap((a) => a?.parts ?? []).map((p) => v.content(p, "text") ?? "").join("");

// read joins a stream's text until it ends or holds the word.
async function read(stream, word) {
  const seen = { text: "" };
  for (let next; !(word && seen.text.includes(word)) && !(next = await stream.next()).done; ) {
    const e = v.event(next.value);
    seen.id ??= e.id;
    seen.text += textOf(e);
    if (e.status) seen.status = e.status;
  }
  return seen;
}

const first = await client.sendMessage(v.request({ text: "say héllo" }));
assert.equal(v.state(first), "completed");
assert.equal(textOf(first), "héllo");
assert.equal(textOf(await client.getTask({ id: first.id })), "héllo");
const { contextId } = first;
const say = (text, more) => v.request({ text }, { contextId, ...more });

const streamed = await read(client.sendMessageStream(say("stream 3 5")));
assert.equal(v.state(streamed), "completed");
assert.equal(streamed.text, "w000000 w000001 w000002 ");

const sending = client.sendMessageStream(say("hang"));
const { id } = await read(sending, "hanging");
const joined = client.resubscribeTask({ id });
assert.equal((await read(joined, "hanging")).text, "hanging ");
assert.equal(v.state(await client.cancelTask({ id })), "canceled");
assert.equal(v.state(await read(joined)), "canceled");
assert.equal(v.state(await read(sending)), "canceled");

const asking = await read(client.sendMessageStream(say(`escalate touch ${name}-data`)));
assert.equal(v.state(asking), "input-required");
const { request } = v.content(asking.status.message.parts[1], "data");
const reply = { data: { reply: { id: request.id, decision: "accept" } } };
assert.equal(v.state(await read(client.sendMessageStream(v.request(reply, { taskId: asking.id })))), "completed");

for (const word of ["yes", "no"]) {
  const task = await client.sendMessage(say(`escalate touch ${name}-${word}`));
  assert.match(v.content(task.status.message.parts[0], "text"), /touch/);
  assert.equal(v.state(await client.sendMessage(say(word, { taskId: task.id }))), "completed");
}

// A refusal reaches the caller with its cause, in a stream too.
const wrong = () => say("hi", { metadata: { pillion: { sandbox: "none" } } });
await assert.rejects(client.sendMessage(wrong()), /read-only/);
await assert.rejects(read(client.sendMessageStream(wrong())), /read-only/);
await assert.rejects(client.getTask({ id: "missing" }), core.TaskNotFoundError ?? /no task|not found/i);
await assert.rejects(v.setHook(first.id), /push.allowed_targets/);
await v.deleteHook(first.id);
assert.deepEqual(await v.hooks(first.id), []);

const card = await client.getAgentCard();
assert.ok(card.capabilities.extensions.some((e) => e.uri === "urn:pillion:operations:v1"));
