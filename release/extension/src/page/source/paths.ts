// A file's path as its project has it, from an address or from a path on the developer's disk.

/** `library` names the package, if the file is not the project's own. */
export type Place = { file: string; line?: number; library?: string };

export const placeText = ({ file, line }: Place): string => (line === undefined ? file : `${file}:${line}`);

export function libraryOf(address: string): string | undefined {
  if (/\/@(vite\/|react-refresh)/.test(address)) return "vite";
  const bundled = address.match(/node_modules\/\.vite\/deps\/([^?]+?)(-[\w-]{8})?\.js/);
  return bundled?.[1] ?? address.match(/.*node_modules\/((@[^/]+\/)?[^/]+)/)?.[1];
}

function decoded(path: string): string {
  try {
    return decodeURI(path);
  } catch {
    return path;
  }
}

export function pathOfAddress(address: string): string {
  const url = URL.parse(address);
  if (!url) return address;
  const path = decoded(url.pathname);
  if (url.protocol === "file:") return path;
  if (url.protocol === "data:") return "a data address";
  // Next.js puts a layer in brackets in front.
  if (/^(webpack|turbopack)/.test(url.protocol)) return path.replace(/^\/+(\([^/]*\)\/|\[project\]\/)?(\.\/)?/, "");
  if (url.origin !== origin || url.protocol === "blob:") return address.replace(/[?#].*/, "");
  // Vite serves what is outside of its root under that name.
  return path.startsWith("/@fs/") ? path.slice("/@fs".length) : path.slice(1) || "(index)";
}

/** A dev server serves a file at its path from the project's root, so the addresses that were loaded tell the root. */
export function pathOnDisk(absolute: string): string {
  const path = absolute.replaceAll("\\", "/").replace(/\?.*/, "");
  if (!/^(\/|\w:)/.test(path)) return path;
  const scripts = [...document.scripts].filter(({ src }) => src).map(({ src }) => pathOfAddress(src));
  const loaded = performance.getEntriesByType("resource").map(({ name }) => pathOfAddress(name));
  const endings = [...scripts, ...loaded].filter((each) => path.endsWith(`/${each}`));
  if (endings.length > 0) return endings.toSorted((a, b) => b.length - a.length)[0];
  // The browser remembers only the first 250 addresses.
  const folder = scripts.map((script) => `/${script.split("/")[0]}/`).find((each) => path.includes(each));
  return folder ? path.slice(path.lastIndexOf(folder) + 1) : path;
}
