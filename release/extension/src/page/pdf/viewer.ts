// Asks Chromium's own viewer for the text of the PDF that it shows. That selects all of it.
const VIEWER = "chrome-extension://mhjfbmdgcfjbbpaeojofohoefgiehjai";
/** It does not answer while it loads, or asks for a password. */
const ANSWER_LIMIT_MS = 5000;
const ASK_AGAIN_MS = 250;

/** Empty if it has none, or does not answer. */
export async function viewerText(): Promise<string> {
  const root = chrome.dom.openOrClosedShadowRoot(document.body) ?? document;
  const element = root.querySelector("iframe, embed");
  // Earlier versions have an <embed>, which takes messages itself.
  const viewer = element instanceof HTMLIFrameElement ? element.contentWindow : (element as Window | null);
  if (!viewer?.postMessage) return "";

  const { promise, resolve } = Promise.withResolvers<string>();
  function onMessage({ origin, data }: MessageEvent): void {
    if (origin === VIEWER && data?.type === "getSelectedTextReply" && data.selectedText) resolve(data.selectedText);
  }
  addEventListener("message", onMessage);
  const asking = setInterval(() => {
    viewer.postMessage({ type: "selectAll" }, "*");
    viewer.postMessage({ type: "getSelectedText" }, "*");
  }, ASK_AGAIN_MS);
  setTimeout(resolve, ANSWER_LIMIT_MS, "");
  const text = await promise;
  clearInterval(asking);
  removeEventListener("message", onMessage);
  return text.replaceAll("\r\n", "\n").trim();
}
