// Lets `npm start` and `npm test` work on a bare clone.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const missing = Object.keys({ ...dependencies, ...devDependencies }).some(
  (name) => !existsSync(`node_modules/${name}`),
);

// No dependency needs its install script, and gpu.js's optional `gl` would compile for minutes.
if (missing) execSync("npm ci --ignore-scripts --include=dev", { stdio: ["ignore", 2, 2] });
