import { defaultServerConditions, defineConfig } from "vite";

export default defineConfig({
  build: {
    ssr: "src/plugin.ts",
    outDir: "../../server/mnemon_server/agents/static",
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    rolldownOptions: { output: { entryFileNames: "dsh.mjs" } },
  },
  ssr: { noExternal: true, resolve: { conditions: ["mnemon-source", ...defaultServerConditions] } },
});
