import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"].map((property) => ({ property, message: "A run's text is never markup; use h." }));

export default [js.configs.recommended, { languageOptions: { globals: globals.browser }, rules: { "no-restricted-properties": ["error", ...markup] } }];
