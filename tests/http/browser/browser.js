// Runs one story in Chromium, and leaves screenshots in the working folder. tests/http/console_browser.rs starts it.

import assert from "node:assert/strict";
import * as answers from "./answers.js";
import * as finding from "./finding.js";
import * as grants from "./grants.js";
import { browser, complaints, story } from "./stage.js";

/** @type {Record<string, () => Promise<void>>} */
const stories = { ...answers, ...finding, ...grants };

try {
  await stories[story]();
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}
