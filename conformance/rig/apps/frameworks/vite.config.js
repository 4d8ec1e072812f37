import { svelte } from "@sveltejs/vite-plugin-svelte";
import react from "@vitejs/plugin-react";
import vue from "@vitejs/plugin-vue";

export default {
  plugins: [react(), vue(), svelte({ configFile: false })],
  resolve: { alias: { react: "react-18", "react-dom": "react-dom-18" } },
};
