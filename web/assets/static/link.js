// Share links. The fragment is a version, a dot and the notebook; every version must keep opening.
// v1 is the notebook file's bytes, compressed with gzip, in URL-safe base64 without padding.

import { decodeBase64, encodeBase64 } from "./base64.js";

/** Browsers reject longer URLs. */
const MAX_FRAGMENT_LENGTH = 1_000_000;
export const MAX_NOTEBOOK_BYTES = 8 << 20;

/** @param {string} text A notebook. */
export async function encodeFragment(text) {
  const compressed = await new Response(new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"))).blob();
  const fragment = `v1.${(await encodeBase64(compressed)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
  if (fragment.length > MAX_FRAGMENT_LENGTH)
    throw new Error("This notebook is too long for a link. Download it instead.");
  return fragment;
}

/**
 * @param {string} fragment Without its "#".
 * @returns {Promise<Blob>} The notebook.
 */
export async function decodeFragment(fragment) {
  const [, version, payload] = /^v(\d+)\.([\w-]*)/.exec(fragment) ?? [];
  if (!version) throw new Error("This link contains no notebook.");
  if (version !== "1") throw new Error("This link was made by a later version of glassnet.");
  const chunks = [];
  let size = 0;
  try {
    const compressed = new Blob([decodeBase64(payload.replaceAll("-", "+").replaceAll("_", "/"))]);
    const reader = compressed.stream().pipeThrough(new DecompressionStream("gzip")).getReader();
    for (let next = await reader.read(); !next.done && size <= MAX_NOTEBOOK_BYTES; next = await reader.read()) {
      chunks.push(next.value);
      size += next.value.length;
    }
  } catch {
    throw new Error("This link is damaged. It may have been truncated when it was copied.");
  }
  if (size > MAX_NOTEBOOK_BYTES) throw new Error("The notebook in this link is larger than 8 MiB.");
  return new Blob(chunks);
}
