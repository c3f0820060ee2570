import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  build: {
    outDir: "../src/ripplecast/server/page",
    emptyOutDir: true,
    license: { fileName: "assets/licenses.md" },
  },
});
