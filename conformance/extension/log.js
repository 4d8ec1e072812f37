// @ts-check
// The conversation on screen. Whatever an agent says becomes a text node, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

export class Log {
  #list;
  /** @type {Map<string, HTMLElement>} */
  #tools = new Map();
  /** @type {Set<(answer: boolean | undefined) => void>} */
  #questions = new Set();

  /** @param {HTMLElement} list */
  constructor(list) {
    this.#list = list;
  }

  /**
   * @param {"user" | "agent" | "tool" | "question" | "note" | "error"} className
   * @param {(Node | string)[]} children
   */
  add(className, ...children) {
    const entry = this.#list.appendChild(element("li", { className }, ...children));
    entry.scrollIntoView({ block: "end" });
    return entry;
  }

  /** @param {string} text */
  stream(text) {
    const last = this.#list.lastElementChild;
    const reply = last?.className === "agent" ? last : this.add("agent");
    reply.append(text);
    reply.scrollIntoView({ block: "end" });
  }

  /** @type {(id: string, title: string | undefined, status: string | undefined) => void} */
  tool(id, title, status) {
    const row = this.#tools.get(id) ?? this.add("tool", element("code", {}), element("small", {}));
    this.#tools.set(id, row);
    if (title) row.children[0].textContent = title;
    if (status) row.children[1].textContent = status.replace(/in_?progress/i, "running");
  }

  /**
   * @param {string} question
   * @returns {Promise<boolean | undefined>}
   */
  ask(question) {
    return new Promise((resolve) => {
      /** @param {boolean | undefined} isApproved */
      const answer = (isApproved) => {
        this.#questions.delete(answer);
        card.remove();
        resolve(isApproved);
      };
      const decline = element("button", { onclick: () => answer(false) }, "Decline");
      const approve = element("button", { className: "primary", onclick: () => answer(true) }, "Approve");
      const card = this.add(
        "question",
        element("strong", {}, "Allow this?"),
        element("code", {}, question),
        element("div", {}, decline, approve),
      );
      this.#questions.add(answer);
    });
  }

  withdrawQuestions() {
    for (const answer of this.#questions) answer(undefined);
  }

  /** @param {string} note */
  startConversation(note) {
    this.#tools.clear();
    this.add("note", note);
  }
}
