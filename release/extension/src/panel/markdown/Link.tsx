// A link that shows where it goes. It has no `href`, for which a browser would contact the site before any click.
import type { ComponentChildren, VNode } from "preact";
import { isWeb } from "../../sites.ts";
import { FileLink } from "../FileLink.tsx";
import { placeOfCode, unescaped } from "../paths.ts";
import { spelledOut } from "../text.ts";

const SHOWN_LIMIT = 100;

export function Link({
  address,
  text,
  children,
}: {
  address: string;
  text: string;
  children?: ComponentChildren;
}): VNode {
  const url = URL.parse(address);
  if (!url || !isWeb(url.href)) {
    const plain = (
      <span>
        {children} {address !== "" && address !== text && <span class="muted">({spelledOut(address)})</span>}
      </span>
    );
    // Codex names files in this way. Markdown has escaped their spaces.
    const place = placeOfCode(address);
    return place ? (
      <FileLink {...place} path={unescaped(place.path)}>
        {plain}
      </FileLink>
    ) : (
      plain
    );
  }
  // A user name in front of the host would pass for the host.
  url.username = url.password = "";
  const rest = url.href.slice(url.origin.length).replace(/^\/$/, "");
  const where =
    url.origin +
    (rest.length > SHOWN_LIMIT
      ? `${rest.slice(0, SHOWN_LIMIT)}… and ${rest.length - SHOWN_LIMIT} more characters`
      : rest);
  const open = () => void chrome.tabs.create({ url: url.href });
  return (
    <span
      class="link"
      role="link"
      tabIndex={0}
      title={url.href}
      onClick={open}
      onKeyDown={({ key }) => key === "Enter" && open()}
    >
      {text === address ? (
        <u dir="ltr">{where}</u>
      ) : (
        [
          <u>{children}</u>,
          " ",
          <span class="muted" dir="ltr">
            ({where})
          </span>,
        ]
      )}
    </span>
  );
}
