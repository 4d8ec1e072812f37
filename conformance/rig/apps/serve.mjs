// Serves the app in the given folder on a free port, and prints the port.
import { createServer } from "vite";

const [folder, settings] = process.argv.slice(2);
process.chdir(folder);
const server = await createServer({
  ...JSON.parse(settings),
  logLevel: "silent",
  server: { host: "127.0.0.1", port: 0 },
});
await server.listen();
console.log(server.httpServer.address().port);
