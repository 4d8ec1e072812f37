// A signed release of this build under another version, made with Node alone, so on any system.
import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { dexly, executable } from "./paths.mjs";
import { packageName, restamp } from "./release.mjs";

function tarball(files) {
  const blocks = Object.entries(files).flatMap(([name, content]) => {
    const header = Buffer.alloc(512);
    header.write(`package/${name}`);
    header.write(
      `0000755\0${"0000000\0".repeat(2)}${content.length.toString(8).padStart(11, "0")}\0${"0".repeat(11)}\0        0`,
      100,
    );
    header.write(
      `${header
        .reduce((sum, byte) => sum + byte)
        .toString(8)
        .padStart(6, "0")}\0`,
      148,
    );
    return [header, content, Buffer.alloc(-content.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]), { level: 1 });
}

export class Publisher {
  #keys = generateKeyPairSync("ed25519");
  #keyId = randomBytes(8);

  constructor(scratch) {
    this.scratch = scratch;
  }

  /** The path of this build as it would be with that version and our key. `extra` makes it another build. */
  build(version, extra = "") {
    const point = Buffer.from(this.#keys.publicKey.export({ format: "jwk" }).x, "base64url");
    const key = Buffer.concat([Buffer.from("Ed"), this.#keyId, point]).toString("base64");
    const bytes = restamp(restamp(readFileSync(dexly), "version", version), "key", key);
    const path = this.scratch.write(`builds/${version}${extra}/${executable("dexly")}`, bytes, 0o755);
    if (process.platform === "darwin")
      execFileSync("codesign", ["--force", "--sign", "-", "--identifier", `dexly${extra}`, path]);
    else if (extra) this.scratch.write(path, Buffer.concat([bytes, Buffer.from(extra)]));
    return path;
  }

  publish(registry, version) {
    const [name, binary] = [`${packageName}-${process.platform}-${process.arch}`, readFileSync(this.build(version))];
    const [signed, comment] = [
      sign(null, createHash("blake2b512").update(binary).digest(), this.#keys.privateKey),
      `${name}@${version}`,
    ];
    const lines = [
      "untrusted comment: of a test",
      Buffer.concat([Buffer.from("ED"), this.#keyId, signed]).toString("base64"),
      `trusted comment: ${comment}`,
      sign(null, Buffer.concat([signed, Buffer.from(comment)]), this.#keys.privateKey).toString("base64"),
    ];
    const file = `bin/${executable("dexly")}`;
    const add = (manifest, files) =>
      registry.add(manifest, tarball({ "package.json": Buffer.from(JSON.stringify(manifest)), ...files }));
    add({ name, version }, { [file]: binary, [`${file}.minisig`]: Buffer.from(lines.join("\n")) });
    add({ name: packageName, version, optionalDependencies: { [name]: version } });
  }
}
