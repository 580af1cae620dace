// Runs Pillion beside an app, and talks to it. It needs Node 20 or Electron, and no package.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";

export class Sidecar {
  /** Starts a host whose settings and history are in the app's own folder. */
  static async start(binary, userData) {
    const config = join(userData, "pillion.yaml");
    const state = join(userData, "pillion");
    await mkdir(userData, { recursive: true });
    if (!existsSync(config)) await writeFile(config, "# With no settings, Pillion offers Codex.\n");

    // The host ends when its input does, so it cannot outlive this process.
    const args = ["serve", "--config", config, "--state-dir", state, "--listen", "127.0.0.1:0", "--exit-with-stdin"];
    const child = spawn(binary, args, { stdio: ["pipe", "pipe", "inherit"], windowsHide: true });
    const closed = once(child, "close");
    const failed = closed.then(([code]) => Promise.reject(new Error(`pillion exited with ${code}`)));
    await Promise.race([once(createInterface(child.stdout), "line"), failed]);

    // The owner's token may name any folder. Keep it in the main process.
    const { url, token } = JSON.parse(await readFile(join(state, "host.json"), "utf8"));
    return Object.assign(new Sidecar(), { child, closed, url, token });
  }

  /** Resolves once the host, and all that it started, has ended. */
  async stop() {
    this.child.stdin.end();
    await this.closed;
  }

  /** Reads a route such as /v1/catalog. */
  async get(path) {
    return (await this.#fetch(path)).json();
  }

  /** Sends an A2A message, and yields its task's events until the task ends or requires input. */
  async *stream(message) {
    const response = await this.#fetch("/a2a/rest/message:stream", { message: { messageId: randomUUID(), role: "ROLE_USER", ...message } });
    for await (const line of createInterface(Readable.fromWeb(response.body))) {
      if (!line.startsWith("data:")) continue;
      const event = JSON.parse(line.slice("data:".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }

  /** Returns the task, once its commands have stopped. */
  async cancel(taskId) {
    return (await this.#fetch(`/a2a/rest/tasks/${taskId}:cancel`, {})).json();
  }

  async #fetch(path, body) {
    const response = await fetch(this.url + path, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json", "A2A-Version": "1.0" },
      body: JSON.stringify(body),
    });
    if (response.ok) return response;
    const refusal = await response.json();
    throw new Error((refusal.error ?? refusal).message);
  }
}
