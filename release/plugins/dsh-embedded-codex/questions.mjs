// @ts-check
// Puts Codex's questions, and its plans, to the user on the harness's question cards.
import { fieldsOf, questionOf, readAnswer, titleOf } from "./forms.mjs";

/** @import { UserAnswer, UserQuestion } from "./harness.js" */
/**
 * @typedef {object} User
 * @property {(questions: UserQuestion[]) => Promise<UserAnswer[] | undefined>} ask Nothing if dismissed or withdrawn.
 * @property {(note: string) => void} tell
 */

/** How often a field is asked for, while its answer does not fit. */
const ASKING_LIMIT = 3;
const YES = "Yes";

/** @type {(user: User, question: Omit<UserQuestion, "id">) => Promise<boolean>} */
async function confirms(user, question) {
  const [answer] = (await user.ask([{ id: "confirm", options: [{ label: YES }, { label: "No" }], ...question }])) ?? [];
  if (answer?.custom) user.tell(`This takes only yes or no, so Codex was told no. Not sent: ${answer.custom}`);
  return answer?.selected.includes(YES) ?? false;
}

/** @type {(user: User, question: string, plan: string) => Promise<boolean>} */
export const approvesPlan = (user, question, plan) =>
  confirms(user, { question, detail: plan, intent: { kind: "plan-review", approve: YES } });

/**
 * @param {User} user
 * @param {{ message: string, requestedSchema: import("./forms.mjs").Schema }} form
 * @returns {Promise<{ action: "accept" | "decline" | "cancel", content?: object }>}
 */
export async function fillForm(user, { message, requestedSchema }) {
  const { shown, unshown } = fieldsOf(requestedSchema);
  /** @param {string} reason */
  function decline(reason) {
    user.tell(`A question was declined, since ${reason}. ${message}`);
    return { action: /** @type {const} */ ("decline") };
  }
  if (unshown.length > 0) {
    const lack = `the harness cannot ask for ${unshown.map(titleOf).join(", ")}`;
    if (shown.length === 0 || unshown.some(({ isRequired }) => isRequired)) return decline(lack);
    user.tell(`A part of a question was declined, since ${lack}. ${message}`);
  }
  const content = {};
  if (shown.length === 0) {
    return (await confirms(user, { question: message })) ? { action: "accept", content } : { action: "decline" };
  }
  /** @type {{ field: import("./forms.mjs").Field, problem?: string }[]} */
  let open = shown.map((field) => ({ field }));
  for (let round = 0; round < ASKING_LIMIT; round++) {
    const answers = await user.ask(open.map(({ field, problem }) => questionOf(field, message, problem)));
    if (!answers) return { action: "cancel" };
    const read = open.map(({ field }) => {
      const answer = answers.find(({ id }) => id === field.name) ?? { selected: [] };
      return { field, ...readAnswer(field, answer) };
    });
    for (const answer of read) Object.assign(content, answer.content);
    open = read.filter(({ problem }) => problem);
    if (open.length === 0) return { action: "accept", content };
  }
  return decline(`${open.map(({ field }) => titleOf(field)).join(", ")} got no answer that fits`);
}
