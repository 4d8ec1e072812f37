// Turns TeX into MathML, which the browser lays out with the system's fonts.
import temml from "temml";

const TEX_LIMIT = 4000;
const MATHML_LIMIT = 100_000;
const EXPANSION_LIMIT = 1000;
/** Of a rule or a space, in em and in pt. */
const SIZE_LIMIT: [number, number] = [20, 200];
/** A macro that doubles its argument fills the memory well within any count of expansions. */
const DEFINES_MACRO = /\\([gex]?def|(future)?let|(re)?newcommand|providecommand)(?![a-z])/i;
/** Temml makes as many columns as `alignat` asks for. So an environment is named plainly, and that count is small. */
const UNBOUNDED_ENVIRONMENT = /\\begin(?![a-z])(?!\s*\{(?:[a-z]+(?<!at)\*?\}|[a-z]+at\*?\}\s*\{\d\d?\}))/i;

/** Nothing, if the TeX is bad, too large, or asks for a link, an image or HTML. */
export function mathmlOf(tex: string, isDisplay: boolean): string | undefined {
  if (tex.length > TEX_LIMIT || DEFINES_MACRO.test(tex) || UNBOUNDED_ENVIRONMENT.test(tex)) return undefined;
  try {
    const mathml = temml.renderToString(tex, {
      displayMode: isDisplay,
      maxExpand: EXPANSION_LIMIT,
      maxSize: SIZE_LIMIT,
      throwOnError: true,
      trust: false,
    });
    return mathml.length > MATHML_LIMIT ? undefined : mathml;
  } catch {
    return undefined;
  }
}
