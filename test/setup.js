// Runs before each test file, so that no test can reach a provider or spend a key of the developer's.
import { limitConnections } from "./connections.js";

// The programs that a test starts inherit this environment, and a model without a key sends nothing.
const OF_PROVIDERS = /^(ANTHROPIC|OPENAI|DEEPSEEK|GEMINI|GOOGLE|OPENROUTER|OLLAMA|AWS|AZURE|LIVE)_|_API_KEY$|_PROXY$/i;
for (const name of Object.keys(process.env)) if (OF_PROVIDERS.test(name)) delete process.env[name];

limitConnections();
