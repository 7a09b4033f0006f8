// pi-durable as its quick start has it, with its coding tools and SQLite. Arguments: the model's URL, then the prompt.
import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { BACKGROUND_CONTEXT as context } from "@earendil-works/chord/context";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { createModels, createProvider } from "@earendil-works/pi-ai/models";
import { createRegistry, Harness } from "@earendil-works/pi-durable";
import { NodeExecutionEnv } from "@earendil-works/pi-durable/env/node";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
import { CodingTools } from "@earendil-works/pi-durable/tools";

const [baseUrl, content] = process.argv.slice(2);
const model = {
  id: "scripted",
  name: "scripted",
  api: "openai-completions",
  provider: "local",
  baseUrl,
  reasoning: false,
  input: ["text"],
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  contextWindow: 10_000_000,
  maxTokens: 32_000,
};
const auth = { apiKey: { name: "local", resolve: async () => ({ auth: { apiKey: "none" } }) } };
const models = createModels();
models.setProvider(createProvider({ id: "local", baseUrl, auth, models: [model], api: openAICompletionsApi() }));
const registry = createRegistry();
registry.install(CodingTools);

const storage = await openNodeSqliteStorage(`${homedir()}/${randomUUID()}.sqlite`);
const env = () => new NodeExecutionEnv({ cwd: process.cwd() });
const harness = await Harness.open(storage, { models, registry, env }, context);
const root = await harness.root(context, { agent: { model: { provider: "local", modelId: "scripted" } } });
const settled = await (await root.submit({ type: "input", content }, context)).wait(context);
await harness.close(context);
process.exit(settled.status === "done" ? 0 : 1);
