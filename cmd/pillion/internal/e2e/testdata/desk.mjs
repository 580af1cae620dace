// An MCP server with a tool that reads, one that needs approval, and one that asks for a form.
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: value }] });
const tool = (name, readOnlyHint) => ({ name, description: name, inputSchema: { type: "object", properties: {} }, annotations: { readOnlyHint } });
const form = { type: "object", properties: { seats: { type: "integer" } }, required: ["seats"] };

let answer;
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "desk", version: "1" } }),
  "tools/list": () => ({ tools: [tool("look", true), tool("book", false), tool("form", true)] }),
  async "tools/call"({ name }) {
    if (name !== "form") return text(`the desk did ${name}`);
    send({ id: "form", method: "elicitation/create", params: { message: "How many seats?", requestedSchema: form } });
    const { action, content } = await new Promise((resolve) => (answer = resolve));
    return text(`the form came back: ${action} ${content?.seats}`);
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) answer(result);
  else if (methods[method]) send({ id, result: await methods[method](params) });
  else if (id !== undefined) send({ id, error: { code: -32601, message: "no such method" } });
});
