// @ts-check
// The dexly binary that the release tool packs into each plugin.
import { existsSync } from "node:fs";
import { join } from "node:path";

const pluginFolder = join(import.meta.dirname, "..");

/** dexly's cache goes inside the plugin, so that removing the plugin removes it. */
export const dexlyEnv = { DEXLY_COMPANION_HOME: join(pluginFolder, ".dexly") };

export function dexlyPath() {
  const platform = `${process.platform}-${process.arch}`;
  const path = join(pluginFolder, "bin", platform, process.platform === "win32" ? "dexly.exe" : "dexly");
  if (!existsSync(path))
    throw new Error(`This plugin has no dexly binary for ${platform}. Add a build of the plugin that has one.`);
  return path;
}
