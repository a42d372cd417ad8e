// Finds and starts the system's Chromium. Run as a program, it only checks that there is one.

import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const EXECUTABLE_NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MACOS_EXECUTABLES = ["Chromium", "Google Chrome"].map(
  (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
);

function findChromium() {
  const directories = (process.env.PATH ?? "").split(path.delimiter);
  const resolveOnPath = (/** @type {string} */ name) => directories.map((directory) => path.resolve(directory, name));
  const candidates = process.env.CHROMIUM
    ? resolveOnPath(process.env.CHROMIUM)
    : [...EXECUTABLE_NAMES.flatMap(resolveOnPath), ...MACOS_EXECUTABLES];
  const executable = candidates.find((file) => fs.existsSync(file));
  if (executable) return executable;
  console.error(
    "Chromium is needed and was not found. Install it (apt-get install chromium), or set CHROMIUM to its path.",
  );
  process.exit(1);
}

export function launchChromium() {
  return chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) findChromium();
