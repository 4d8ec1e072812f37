// @ts-check
import { openChat } from "./chats.js";
import { element, Log } from "./log.js";
import { Companion } from "./port.js";

/** @import { Chat } from "./chats.js" */
/** @import { AgentDescriptor, HostMetadata, Profile } from "./protocol.js" */

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} _type
 */
const byId = (id, _type) => /** @type {Type} */ (document.getElementById(id));

const [workspace, profile, prompt] = [
  byId("workspace", HTMLInputElement),
  byId("profile", HTMLSelectElement),
  byId("prompt", HTMLTextAreaElement),
];
const [send, stop] = [byId("send", HTMLButtonElement), byId("stop", HTMLButtonElement)];
const log = new Log(byId("log", HTMLElement));
const companion = new Companion();

/** @type {AgentDescriptor | undefined} */
let chosen;
/** @type {{ settings: string, chat: Chat } | undefined} */
let current;
/** @type {((error: Error) => void) | undefined} */
let failTurn;

/** @param {unknown} error */
const report = (error) => void log.add("error", error instanceof Error ? error.message : String(error));

companion.onError = (error, isFatal) => {
  if (isFatal) current = undefined;
  (isFatal && failTurn ? failTurn : report)(error);
};

/** @param {HostMetadata} host */
function showHost({ hostVersion, agents }) {
  byId("host", HTMLElement).textContent = `host ${hostVersion}`;
  choose(
    agents.find(({ id, available }) => available && id === chosen?.id) ?? agents.find(({ available }) => available),
  );
  byId("agents", HTMLElement).replaceChildren(...agents.map(agentRow));
}

/** @param {AgentDescriptor | undefined} agent */
function choose(agent) {
  chosen = agent;
  for (const option of profile.options)
    option.disabled = !agent?.capabilities.runtimeProfiles?.some((name) => name === option.value);
  if (profile.selectedOptions[0].disabled) profile.value = "code";
  send.disabled = !agent;
}

/** @param {AgentDescriptor} agent */
function agentRow(agent) {
  const radio = element("input", {
    type: "radio",
    name: "agent",
    checked: agent.id === chosen?.id,
    disabled: !agent.available,
    onchange: () => choose(agent),
  });
  const needsSignIn = agent.authenticationStatus === "required";
  const state = !agent.available ? "absent" : needsSignIn ? "waiting" : "ready";
  const label = element(
    "label",
    {},
    radio,
    element("b", {}, agent.label),
    element("small", {}, agent.version ?? (agent.installed ? "" : "not installed")),
  );
  const row = element("li", { className: state }, label);

  /** @type {(text: string, busyText: string, kind: "host/install-agent" | "host/authenticate-agent") => void} */
  const offer = (text, busyText, kind) => {
    const button = row.appendChild(element("button", { ariaLabel: `${text} ${agent.label}` }, text));
    button.onclick = () => {
      Object.assign(button, { disabled: true, textContent: busyText });
      void companion.request(kind, { agentId: agent.id }).catch(report).then(refresh);
    };
  };
  if (!agent.available && agent.installable) offer("Install", "Installing…", "host/install-agent");
  if (needsSignIn && agent.capabilities.authentication) offer("Sign in", "Waiting…", "host/authenticate-agent");
  // For an agent that is merely absent, the button says it all.
  if (agent.reason && (agent.installed || !agent.installable)) row.append(element("p", {}, agent.reason));
  return row;
}

async function refresh() {
  try {
    showHost(await companion.request("host/health"));
  } catch {
    byId("host", HTMLElement).textContent = "no host";
    log.add(
      "note",
      "Install the companion for this extension, then press Refresh:",
      element("code", {}, `dexly install --extension-id ${chrome.runtime.id}`),
    );
  }
}

/** @param {AgentDescriptor} agent */
async function chatFor(agent) {
  const folder = workspace.value.trim();
  const settings = JSON.stringify([agent.id, profile.value, folder]);
  if (current?.settings === settings) return current.chat;
  if (!folder && profile.value === "code") throw new Error("Enter the full path of a workspace folder.");
  current = undefined;
  const { profileWorkingDirectory } = await companion.connect(agent.id, /** @type {Profile} */ (profile.value));
  log.startConversation(`New conversation with ${agent.label}`);
  current = {
    settings,
    chat: await openChat[agent.protocol](companion, folder || (profileWorkingDirectory ?? ""), log),
  };
  return current.chat;
}

/** @type {(agent: AgentDescriptor, text: string) => Promise<void>} */
async function runTurn(agent, text) {
  const chat = await chatFor(agent);
  prompt.value = "";
  log.add("user", text);
  stop.disabled = false;
  if ((await chat.prompt(text)).wasStopped) log.add("note", "Stopped");
}

byId("composer", HTMLFormElement).onsubmit = async (event) => {
  event.preventDefault();
  if (!chosen || send.hidden || !prompt.value.trim()) return;
  [send.hidden, stop.hidden, stop.disabled] = [true, false, true];
  await Promise.race([runTurn(chosen, prompt.value), new Promise((_, reject) => (failTurn = reject))]).catch(report);
  [send.hidden, stop.hidden, failTurn] = [false, true, undefined];
  log.withdrawQuestions();
};
prompt.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  prompt.form?.requestSubmit();
};
stop.onclick = () => {
  current?.chat.stop();
  log.withdrawQuestions();
};
byId("refresh", HTMLButtonElement).onclick = refresh;
workspace.value = localStorage.getItem("workspace") ?? "";
workspace.onchange = () => localStorage.setItem("workspace", workspace.value);
await refresh();
