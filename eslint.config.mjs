import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-implied-eval": "error" } },
  {
    files: ["ui/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      // Text from a trace must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  // Browser tests run in Node.js and pass functions to the page.
  { ignores: ["ui/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
