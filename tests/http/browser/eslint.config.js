import js from "@eslint/js";
import ts from "typescript-eslint";

export default [
  js.configs.recommended,
  ...ts.configs.recommendedTypeChecked,
  // tsc knows the globals of both Node and the browser.
  { languageOptions: { parserOptions: { projectService: true } }, rules: { "no-undef": "off" } },
];
