// The main process of a desktop app, with the terminal standing in for its window.
//
//   node main.mjs PILLION_BINARY USER_DATA_FOLDER
//
// In Electron those are a file in process.resourcesPath and app.getPath("userData"); each handler
// goes to ipcMain.handle, and show is webContents.send.
import { realpath } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Sidecar } from "./sidecar.mjs";

const [binary, userData] = process.argv.slice(2);
if (!userData) {
  console.error("usage: node main.mjs PILLION_BINARY USER_DATA_FOLDER");
  process.exit(2);
}
const show = (text) => process.stdout.write(text.replace(/[^\P{Cc}\n\t]/gu, "")); // An agent's text stays text.

let pillion = await Sidecar.start(binary, userData);
let cwd, contextId, taskId, request;

const handlers = {
  async models() {
    for (const { displayName, readiness, reason, remedy, models } of (await pillion.get("/v1/catalog")).executors) {
      show(`${displayName} is ${readiness}: ${reason ? `${reason}; ${remedy}` : models.map((m) => m.id).join(", ")}\n`);
    }
  },

  // Opens a folder, and goes on with its latest conversation.
  async open(folder) {
    cwd = await realpath(folder);
    const { contexts } = await pillion.get(`/v1/contexts?${new URLSearchParams({ cwd, limit: 1 })}`);
    contextId = contexts[0]?.id;
    const { tasks } = contextId ? await pillion.get(`/v1/contexts/${contextId}`) : { tasks: [] };
    for (const { history, items = [], state } of tasks.toReversed()) {
      const answer = items.filter((item) => item.kind === "answer").map((item) => item.text);
      show(`> ${history[0].parts[0].text}\n${answer.join("\n")}\n[${state}]\n`);
    }
    show(`Opened ${cwd}\n`);
  },

  async send(text) {
    if (!cwd) throw new Error("open a folder first");
    await follow({ contextId, parts: [{ text }], metadata: { pillion: { cwd, sandbox: "workspace-write", approvals: "ask" } } });
  },

  approve: () => reply("accept"),
  decline: () => reply("decline"),

  async cancel() {
    const { status } = await pillion.cancel(taskId);
    if (request) showStatus(status); // Otherwise its stream does.
  },

  async restart() {
    await pillion.stop();
    pillion = await Sidecar.start(binary, userData);
    show("Restarted\n");
  },
};

async function reply(decision) {
  if (!request) throw new Error("nothing is being asked");
  await follow({ taskId, parts: [{ data: { reply: { id: request.id, decision } } }] });
}

async function follow(message) {
  for await (const { task, artifactUpdate, statusUpdate } of pillion.stream(message)) {
    if (task) ({ id: taskId, contextId } = task);
    for (const part of artifactUpdate?.artifact.parts ?? []) show(part.text ?? ""); // Only the answer has text.
    if (!artifactUpdate) showStatus((task ?? statusUpdate).status);
  }
}

function showStatus({ state, message }) {
  const [words, data] = message?.parts ?? [];
  request = data?.data.request;
  if (request) show(`\n${words.text.replace(/Reply .*$/, "approve or decline?")}\n`);
  else if (!/SUBMITTED|WORKING/.test(state)) show(`\n[${state.replace("TASK_STATE_", "").toLowerCase()}] ${words?.text ?? ""}\n`);
}

show("Type one of: models, open FOLDER, send TEXT, approve, decline, cancel, restart. Ctrl-D quits.\n");
for await (const line of createInterface(process.stdin)) {
  const [name, ...words] = line.split(" ");
  // Not awaited, so that a turn can be cancelled while it streams.
  if (Object.hasOwn(handlers, name)) handlers[name](words.join(" ")).catch((error) => show(`Error: ${error.message}\n`));
  else show(`There is no command "${name}".\n`);
}
await pillion.stop();
