// A worker, so that the panel opens without Temml and no formula can hold it up.
import { mathmlOf } from "./mathml.ts";

addEventListener(
  "message",
  ({ data: { tex, isDisplay }, ports: [reply] }: MessageEvent<{ tex: string; isDisplay: boolean }>) => {
    const mathml = mathmlOf(tex, isDisplay);
    if (mathml) reply.postMessage(mathml);
  },
);
