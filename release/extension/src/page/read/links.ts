// A link's address is filled in last, and only where the text has left room.
import type { PageSecrets } from "../secrets/page.ts";

const OPENS = "\ufdd2";
const CLOSES = "\ufdd3";
const LINK = /\ufdd2(\d+) ([^\ufdd2\ufdd3]*)\ufdd3/g;
/** In characters, for all of a text's addresses, and for one. */
const ADDRESSES_LIMIT = 20_000;
const ADDRESS_LIMIT = 500;
const LEFT_OUT = "\n\n[The addresses of the later links are left out.]";

export class Links {
  readonly #elements: Element[] = [];
  readonly #site = `${location.origin}/`;

  constructor(private readonly secrets: PageSecrets) {}

  /** The spaces at the text's ends stay outside. */
  marked(element: Element, text: string): string {
    const address = element.getAttribute("href");
    const core = text.trim();
    // A heading's link to itself.
    if (address?.startsWith("#") && /^[#¶§🔗]$/u.test(core)) return "";
    if (!address || address.startsWith("#") || core === "" || /[\n\ufdd0\ufdd2]/.test(core)) return text;
    return text.replace(core, () => `${OPENS}${this.#elements.push(element) - 1} ${core}${CLOSES}`);
  }

  filledIn(text: string, limit: number): string {
    let room = Math.min(ADDRESSES_LIMIT, limit - text.replaceAll(LINK, "$2").length - LEFT_OUT.length);
    let isAnyLeftOut = false;
    const filled = text.replaceAll(LINK, (_, index: string, words: string) => {
      const address = isAnyLeftOut ? "" : this.#addressOf(this.#elements[Number(index)]);
      if (address === "" || address === words || address.length > ADDRESS_LIMIT) return words;
      const link = `[${words}](${address})`;
      room -= link.length - words.length;
      isAnyLeftOut = room < 0;
      return isAnyLeftOut ? words : link;
    });
    return isAnyLeftOut ? filled + LEFT_OUT : filled;
  }

  /** On the page's own site, from its root. */
  #addressOf(element: Element): string {
    const address = this.secrets.cleanUrl(element.getAttribute("href") ?? "", element.baseURI);
    return address.startsWith(this.#site) ? address.slice(this.#site.length - 1) : address;
  }
}
