// A screen, a keyboard and a mouse, for what a browser takes only from a person.
import { once } from "node:events";
import { createInterface } from "node:readline";

/** Browsers that start in this scratch HOME then have a window. Resolves with a function that runs `xdotool`. */
export async function startDesktop(scratch) {
  const server = scratch.spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1200x900x24", "-nolisten", "tcp"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [number] = await once(createInterface(server.stdout), "line");
  scratch.env.DISPLAY = `:${number}`;
  return (...args) => scratch.succeed("xdotool", args.map(String));
}
