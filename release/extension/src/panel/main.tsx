// The panel only shows what the background knows.
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/log.css";
import "./styles/composer.css";
import "./styles/changes.css";
import { render, type VNode } from "preact";
import { build, chat, host } from "./background.ts";
import { Composer } from "./composer/Composer.tsx";
import { ignoreSecondClicks } from "./double-clicks.ts";
import { Folders } from "./Folders.tsx";
import { Header } from "./Header.tsx";
import { History } from "./History.tsx";
import { Log } from "./log/Log.tsx";
import { Setup } from "./Setup.tsx";
import { showChat, view } from "./view.ts";

function Middle(): VNode | null {
  if (!chat.value || !host.value) return null;
  const { agentId, mode, folder } = chat.value.setup;
  const { agents, problem } = host.value;
  const needsSetup = !chat.value.hasMessages && (problem !== null || (agentId === null && agents !== null));
  if (view.value === "history") return <History />;
  if (view.value === "setup" || needsSetup) return <Setup />;
  if (view.value === "continue") return <Folders continuesInCode />;
  if (view.value === "folder" || (mode === "code" && folder === null)) return <Folders />;
  return <Log key={chat.value.id} />;
}

function Upgraded(): VNode | null {
  if (build.value === undefined || build.value === BUILD) return null;
  return (
    <p class="bar" role="status">
      <span>Dexly has been upgraded. A reload stops what is running.</span>
      <button onClick={() => chrome.runtime.reload()}>Reload</button>
    </p>
  );
}

ignoreSecondClicks();
render(
  <>
    <Header />
    <main onKeyDown={({ key }) => key === "Escape" && showChat()}>
      <Upgraded />
      <Middle />
    </main>
    <Composer />
  </>,
  document.body,
);
showChat();
