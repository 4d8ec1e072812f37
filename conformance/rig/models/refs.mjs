// Lets a script name an element of a page: `$REF(words)` is the ref on the newest line of a tool's result that has those words.
const REF = /\[\w+ (e\d+)/;

/** @type {(text: string, results: string[]) => string} */
export function withRefs(text, results) {
  // An agent may hand a result on as JSON.
  const lines = results.flatMap((result) => result.split(/\n|\\n/));
  return text.replaceAll(/\$REF\((.+?)\)/g, (whole, words) => {
    const line = lines.findLast((each) => each.includes(words) && REF.test(each));
    return line?.match(REF)?.[1] ?? whole;
  });
}
