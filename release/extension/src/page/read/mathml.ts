// MathML as TeX, for a formula that has no source. Signs stay as Unicode, which a model reads as well.

const ACCENTS: Record<string, string> = {
  "^": "hat",
  ˆ: "hat",
  "¯": "bar",
  "‾": "overline",
  "―": "overline",
  "~": "tilde",
  "˜": "tilde",
  "→": "vec",
  "\u20d7": "vec",
  "˙": "dot",
  "¨": "ddot",
};
const VARIANTS: Record<string, string> = {
  bold: "mathbf",
  "double-struck": "mathbb",
  script: "mathcal",
  fraktur: "mathfrak",
};
/** "Times" and "function of", which show as nothing. */
const UNSEEN_OPERATORS = /[\u2061-\u2064]/g;

const grouped = (tex: string): string => ([...tex].length === 1 ? tex : `{${tex}}`);
const baseOf = (tex: string): string => (/^(\\?\w+|.|\(.*\))$/u.test(tex) ? tex : `{${tex}}`);

function tokenOf(element: Element): string {
  const text = (element.textContent ?? "").replaceAll(UNSEEN_OPERATORS, "").trim();
  const variant = VARIANTS[element.getAttribute("mathvariant") ?? ""];
  if (variant) return `\\${variant}{${text}}`;
  if (element.localName === "mi" && /^[a-z]{2,}$/i.test(text)) return `\\operatorname{${text}}`;
  return text.replaceAll(/[{}%#&]/g, "\\$&");
}

export function texOf(element: Element): string {
  const parts = [...element.children].map(texOf);
  const [first = "", second = "", third = ""] = parts;
  switch (element.localName) {
    case "mi":
    case "mn":
    case "mo":
      return tokenOf(element);
    case "mtext":
    case "ms":
      return element.textContent?.trim() ? `\\text{${element.textContent}}` : " ";
    case "mspace":
      return " ";
    case "mphantom":
    case "annotation":
    case "annotation-xml":
      return "";
    case "mfrac":
      return /^0\D*$/.test(element.getAttribute("linethickness") ?? "")
        ? `{${first} \\atop ${second}}`
        : `\\frac{${first}}{${second}}`;
    case "msqrt":
      return `\\sqrt{${parts.join("")}}`;
    case "mroot":
      return `\\sqrt[${second}]{${first}}`;
    case "mover":
      return ACCENTS[second] ? `\\${ACCENTS[second]}{${first}}` : `\\overset{${second}}{${first}}`;
    case "msup":
      return `${baseOf(first)}^${grouped(second)}`;
    case "msub":
    case "munder":
      return `${baseOf(first)}_${grouped(second)}`;
    case "msubsup":
    case "munderover":
      return `${baseOf(first)}_${grouped(second)}^${grouped(third)}`;
    case "mmultiscripts":
      return multiscripts(element, parts);
    case "mfenced":
      return `${element.getAttribute("open") ?? "("}${parts.join(",")}${element.getAttribute("close") ?? ")"}`;
    case "mtable":
      // A numbered formula is a table of one row.
      if (parts.length === 1 && element.children[0].localName === "mlabeledtr") return first;
      return `\\begin{matrix}${parts.join(" \\\\ ")}\\end{matrix}`;
    case "mlabeledtr":
      return `${parts.slice(1).join(" & ")} \\tag{${element.children[0]?.textContent?.trim().replace(/^\((.*)\)$/, "$1")}}`;
    case "mtr":
      return parts.join(" & ");
    default:
      return parts.join("");
  }
}

/** Its children are the base, pairs of scripts behind it, a divider, and pairs in front. */
function multiscripts(element: Element, parts: string[]): string {
  const divider = [...element.children].findIndex(({ localName }) => localName === "mprescripts");
  const scripts = (pairs: string[]) =>
    pairs.map((tex, index) => tex && `${index % 2 === 0 ? "_" : "^"}{${tex}}`).join("");
  if (divider < 0) return parts[0] + scripts(parts.slice(1));
  return `{}${scripts(parts.slice(divider + 1))}${parts[0]}${scripts(parts.slice(1, divider))}`;
}
