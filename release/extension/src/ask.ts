// What Ask promises with an agent, in words that hold on every system. Pure.
// They speak of the model: only Linux's kernel also holds the agent's own program, and a descriptor does not say if it does.
import type { AgentDescriptor, ReadOnlyMechanism } from "../client/protocol.js";

export type AskWords = {
  /** For the choice between Ask and Code. */
  meaning: string;
  welcome: string;
  folder: string;
  /** Beside the warning about a stranger's page in Code. */
  advice: string;
  /** For the list of agents, where Ask gives less than with others. */
  caveat?: string;
};

/** With these the host takes the model's other tools away, and does its reading. */
const ENFORCED: (ReadOnlyMechanism | undefined)[] = ["native-sandbox", "isolated-policy"];

export const hasAsk = ({ capabilities }: AgentDescriptor): boolean =>
  capabilities.runtimeProfiles?.includes("web-readonly") ?? false;

export function askWordsOf(agent: AgentDescriptor | undefined, hasFolder = false): AskWords {
  if (!agent) {
    const depends = "What Ask holds back depends on the agent.";
    return { meaning: "For questions about a page", welcome: depends, folder: depends, advice: "" };
  }
  const { label, capabilities } = agent;
  if (!hasAsk(agent)) {
    const instead = `${label} has no Ask. Use Code, or choose another agent.`;
    return {
      meaning: `${label} has no Ask`,
      welcome: instead,
      folder: instead,
      advice: `${label} has no Ask, which would be safer for a site that is not yours.`,
      caveat: "Code only: it has no Ask",
    };
  }
  if (!ENFORCED.includes(capabilities.webSafety?.readOnly)) {
    return {
      meaning: `${label} is set to change nothing, but may read any of your files`,
      welcome: `${label} is set to change nothing, and only it enforces that. It may read any of your files, and start your own hooks and MCP servers.`,
      folder: `${label} is set to change nothing there. It may read credentials, ignored files and files outside the folder.`,
      advice: `Ask is safer for a site that is not yours, though ${label} may read your files there too.`,
      caveat: "In Ask it may read any of your files",
    };
  }
  return {
    meaning: "The model can only read what you give it",
    welcome: `The model reads only what you attach or share${hasFolder ? ", and this folder" : ""}, and has no tool that changes anything.`,
    folder:
      "The model can read and search there, and has no tool that changes anything. Credential files, and what git ignores, are held back.",
    advice: "Ask is safer for a site that is not yours.",
  };
}
