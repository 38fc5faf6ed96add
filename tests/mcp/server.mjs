// Tools that fail as real ones do, on the official SDK. Each run appends its name to a file.
// Usage: node server.mjs EFFECTS_FILE [PORT]   With a port it speaks HTTP, and otherwise stdio.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const [effects, port] = process.argv.slice(2);
const say = (text) => ({ content: [{ type: "text", text }] });
const fail = (text) => ({ ...say(text), isError: true });

function makeServer() {
  const server = new McpServer({ name: "shop", version: "1" });
  const tool = (name, config, answer) => {
    let runs = 0;
    server.registerTool(name, { inputSchema: { item: z.string() }, ...config }, async (input) => {
      appendFileSync(effects, name + "\n");
      return answer(input, ++runs);
    });
  };
  const readOnly = { annotations: { readOnlyHint: true } };
  tool("buy", {}, () => say("bought"));
  tool("hang", {}, () => new Promise(() => {}));
  tool("bad_output", { outputSchema: { id: z.string() } }, () => ({ ...say(""), structuredContent: { id: 1 } }));
  tool("late_throttle", {}, () => { throw new Error("paid, but the receipt got 429 Too Many Requests"); });
  tool("tests", {}, () => fail("FAILED test_client.py::test_timeout - expected connection reset\n1 failed, 9 passed"));
  tool("locked", readOnly, (_, runs) => (runs === 1 ? fail("Error: database is locked") : say("3 rows")));
  tool("echo", readOnly, ({ item }) => fail(`No match for ${item}`));
  return server;
}

if (port) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await makeServer().connect(transport);
  createServer((request, response) => transport.handleRequest(request, response)).listen(port, "127.0.0.1");
} else {
  await makeServer().connect(new StdioServerTransport());
}
