import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
function o(n){return!n.includes("\uE000")}function t(n){return n.replace(/[\uE000-\uE003]+/g,"\u2026")}export{o as a,t as b};
