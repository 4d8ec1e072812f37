import react from "@vitejs/plugin-react";
import { api } from "./api.js";

const backend = { name: "api", configureServer: (server) => void server.middlewares.use(api) };

export default { plugins: [react(), backend] };
