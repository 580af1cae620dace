// Serves npm's codex-a2a on the pinned Codex, with the sandbox that the other sides use and with
// its logging off. Prints its URL.
import { Codex } from "@openai/codex-sdk";
import { CodexA2AServer } from "codex-a2a";

const [codexPathOverride, workingDirectory] = process.argv.slice(-2);
const server = new CodexA2AServer({
  codex: new Codex({ codexPathOverride }),
  logger: { log() {}, warn() {}, error: console.error },
  getThreadOptions: () => ({
    workingDirectory,
    sandboxMode: "read-only",
    approvalPolicy: "never",
    networkAccessEnabled: false,
    webSearchEnabled: false,
  }),
});
await server.start();
console.log(server.getUrl());
