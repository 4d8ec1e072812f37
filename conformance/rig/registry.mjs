// An npm registry on loopback: it serves tarballs, takes publishes, and stalls on request.
import { execFileSync } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

export class Registry {
  requests = [];
  /** While this is set, a tarball's download never ends. */
  stalls = false;
  #packages = new Map();
  #tarballs = new Map();
  #scratch;

  /** Starts it, and points the scratch HOME's npm at it. */
  static async start(scratch) {
    const registry = new Registry();
    const server = createServer((request, response) => registry.#answer(request, response)).listen(0, "127.0.0.1");
    await once(server, "listening");
    scratch.defer(() => (server.closeAllConnections(), server.close()));
    registry.#scratch = scratch;
    registry.url = `http://127.0.0.1:${server.address().port}/`;
    const settings = [
      `registry=${registry.url}`,
      `${registry.url.slice(5)}:_authToken=test`,
      `prefix=${scratch.path("npm")}`,
    ];
    scratch.write(".npmrc", [...settings, "fetch-retries=0", "update-notifier=false", "audit=false", ""].join("\n"));
    return registry;
  }

  addFolder(folder) {
    for (const file of readdirSync(folder).filter((name) => name.endsWith(".tgz"))) this.addTarball(join(folder, file));
  }

  addTarball(path, options) {
    const manifest = JSON.parse(execFileSync("tar", ["-xzOf", path, "--occurrence", "package/package.json"]));
    this.add(manifest, readFileSync(path), options);
  }

  /** Makes a package of `files`, all executable. */
  addPackage(manifest, files = {}, options) {
    const folder = join(this.#scratch.root, randomUUID());
    for (const [name, content] of Object.entries({ ...files, "package.json": manifest })) {
      this.#scratch.write(join(folder, "package", name), content, 0o755);
    }
    this.add(manifest, execFileSync("tar", ["-cz", "-C", folder, "package"], { maxBuffer: 2 ** 30 }), options);
  }

  tags(name) {
    return this.#packages.get(name)?.["dist-tags"];
  }

  add(manifest, bytes, { tag = "latest", time = "2026-01-01T00:00:00Z" } = {}) {
    const { name, version } = manifest;
    const file = `tarballs/${randomUUID()}.tgz`;
    this.#tarballs.set(file, bytes);
    if (!this.#packages.has(name)) this.#packages.set(name, { name, versions: {}, "dist-tags": {}, time: {} });
    const entry = this.#packages.get(name);
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    entry.versions[version] = { ...manifest, dist: { tarball: this.url + file, integrity } };
    entry["dist-tags"][tag] = version;
    entry.time[version] = time;
  }

  async #answer(request, response) {
    const path = decodeURIComponent(request.url.slice(1).split("?")[0]);
    this.requests.push(path);
    const json = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (request.method === "PUT") {
      const { versions, _attachments, "dist-tags": tags } = JSON.parse(Buffer.concat(await request.toArray()));
      this.add(Object.values(versions)[0], Buffer.from(Object.values(_attachments)[0].data, "base64"), {
        tag: Object.keys(tags)[0],
      });
      return json(201, {});
    }
    if (this.#tarballs.has(path)) return this.stalls || response.end(this.#tarballs.get(path));
    return this.#packages.has(path) ? json(200, this.#packages.get(path)) : json(404, { error: "not found" });
  }
}
