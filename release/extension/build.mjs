// @ts-check
// Builds dist/chromium and dist/firefox, which differ only in their manifests. The next `cargo build` embeds
// their compressed copies in dist/gzip.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
/** @param {string[]} path */
const read = (...path) => readFileSync(join(here, ...path));
/** @param {string[]} path */
const readJson = (...path) => JSON.parse(read(...path).toString());

/** Tells a panel that its background is of another build, as after an upgrade. */
function sourceDigest() {
  const sources = readdirSync(join(here, "src"), { recursive: true, encoding: "utf8" }).filter((name) =>
    /\.tsx?$/.test(name),
  );
  return sources
    .toSorted()
    .reduce((hash, name) => hash.update(read("src", name)), createHash("sha256"))
    .digest("hex");
}

/** The licence of each library in the bundles. @param {string[]} inputs */
function notices(inputs) {
  const packages = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notice = (/** @type {string} */ folder) => {
    const { name, version, license } = readJson(folder, "package.json");
    const texts = readdirSync(join(here, folder)).filter((file) => /^licen[sc]e/i.test(file));
    if (name === "pdfjs-dist") texts.push("cmaps/LICENSE");
    return [`${name} ${version} (${license})`, ...texts.map((file) => read(folder, file))].join("\n\n");
  };
  return [...packages]
    .toSorted()
    .map(notice)
    .join(`\n${"-".repeat(80)}\n`);
}

const chromium = { ...readJson("manifest.json"), version: readJson("../companion-release.json").version.split("-")[0] };
const { key: _key, minimum_chrome_version: _version, side_panel, ...common } = chromium;
const firefox = {
  ...common,
  background: { scripts: [chromium.background.service_worker] },
  permissions: chromium.permissions.filter((/** @type {string} */ name) => name !== "sidePanel"),
  sidebar_action: { default_panel: side_panel.default_path, default_icon: chromium.icons, open_at_install: false },
  browser_specific_settings: {
    gecko: {
      id: readJson("../../schema/host.json").panelAddonId,
      // The first that asks for consent to the data below.
      strict_min_version: "140.0",
      // Mozilla counts all that is given to a native program: a page's content, its address, and the chat.
      data_collection_permissions: { required: ["websiteContent", "browsingActivity", "personalCommunications"] },
    },
  },
};

/** The panel's policy lets it load no font. Temml's has only script capitals and primes. @type {import("esbuild").Plugin} */
const withoutTemmlFont = {
  name: "without Temml's font",
  setup(bundler) {
    bundler.onLoad({ filter: /Temml-Local\.css$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/@font-face\s*\{[^}]*\}/, ""),
      loader: "css",
    }));
  },
};

const MAPS_FOLDER = "node_modules/pdfjs-dist/cmaps";
/** Chinese, Japanese and Korean text may need these. The PDF standard names none for UTF-8 or UTF-32. */
const characterMaps = Object.fromEntries(
  readdirSync(join(here, MAPS_FOLDER))
    .filter((name) => name.endsWith(".bcmap") && !/UTF(8|32)/.test(name))
    .map((name) => [name, read(MAPS_FOLDER, name).toString("base64")]),
);

const entryPoints = {
  background: "src/background/main.ts",
  frameworks: "src/page/frameworks.ts",
  highlighter: "src/panel/markdown/highlighter.ts",
  page: "src/page/main.ts",
  panel: "src/panel/main.tsx",
  pdf: "src/page/pdf/parser.ts",
  steps: "src/page/steps.ts",
  typesetter: "src/panel/markdown/typesetter.ts",
  watch: "src/page/watch.ts",
};
const { outputFiles, metafile } = await build({
  absWorkingDir: here,
  bundle: true,
  define: { BUILD: JSON.stringify(sourceDigest()), CHARACTER_MAPS: JSON.stringify(characterMaps) },
  entryPoints,
  metafile: true,
  minify: true,
  outdir: "dist",
  plugins: [withoutTemmlFont],
  target: ["chrome128", "firefox140"],
  write: false,
});
const files = Object.fromEntries([
  ...outputFiles.map(({ path, contents }) => [basename(path), contents]),
  ...readdirSync(join(here, "static")).map((name) => [name, read("static", name)]),
  ["LICENSE", read("../../LICENSE")],
  ["DEXLY-NOTICES.txt", notices(Object.keys(metafile.inputs))],
]);

/** @param {string} path @param {[string, string | Uint8Array][]} wanted */
function writeFolder(path, wanted) {
  const folder = join(here, path);
  mkdirSync(folder, { recursive: true });
  const found = readdirSync(folder);
  // Cargo links again if a file is so much as touched.
  if (
    found.length === wanted.length &&
    wanted.every(([name, content]) => found.includes(name) && read(path, name).equals(Buffer.from(content)))
  )
    return;
  for (const name of found) rmSync(join(folder, name));
  for (const [name, content] of wanted) writeFileSync(join(folder, name), content);
}

/** @type {[string, Uint8Array][]} */
const packed = Object.entries(files).map(([name, content]) => [name, gzipSync(content)]);
for (const [browser, manifest] of Object.entries({ chromium, firefox })) {
  const text = JSON.stringify(manifest, null, 2);
  writeFolder(`dist/${browser}`, [...Object.entries(files), ["manifest.json", text]]);
  writeFolder(`dist/gzip/${browser}`, [...packed, ["manifest.json", gzipSync(text)]]);
}
