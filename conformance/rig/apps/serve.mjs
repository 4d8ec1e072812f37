// Serves the app in the given folder on a free port, and prints the port.
import { createServer } from "vite";

process.chdir(process.argv[2]);
const server = await createServer({ logLevel: "silent", server: { host: "127.0.0.1", port: 0 } });
await server.listen();
console.log(server.httpServer.address().port);
