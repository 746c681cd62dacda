// Type-checks each dashboard against @grafana/schema, with an error for each unknown key.
const fs = require("fs");
const path = require("path");
const ts = require("typescript");

// JSON has an enum's value where TypeScript wants its member.
const header = `
import type { Dashboard, Panel } from "@grafana/schema";
import type { RowPanel } from "@grafana/schema/dist/esm/raw/dashboard/x/dashboard_types.gen";
type Json<T> = T extends string ? \`\${T}\` : T extends number ? number
  : T extends (infer Item)[] ? Json<Item>[]
  : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;
`;

let failed = false;
for (const file of process.argv.slice(2)) {
  const { panels, ...rest } = JSON.parse(fs.readFileSync(file, "utf8"));
  const source = path.join(__dirname, path.basename(file, ".json") + ".ts");
  const lines = panels.map((panel, index) =>
    `const panel${index}: Json<${panel.type === "row" ? "RowPanel" : "Panel"}> = ${JSON.stringify(panel)};`);
  fs.writeFileSync(source,
    [header, `const dashboard: Json<Dashboard> = ${JSON.stringify(rest)};`, ...lines].join("\n"));
  const errors = ts.getPreEmitDiagnostics(ts.createProgram([source], {
    strict: true, noEmit: true, skipLibCheck: true, types: [],
    target: ts.ScriptTarget.ES2020, moduleResolution: ts.ModuleResolutionKind.Node10,
  }));
  for (const error of errors) {
    console.error(`${file}: ${ts.flattenDiagnosticMessageText(error.messageText, "\n")}`);
  }
  console.log(`${file}: ${panels.length} panels, ${errors.length} errors`);
  failed ||= errors.length > 0;
}
process.exit(failed ? 1 : 0);
