import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
function r(e){return[...e.children.flatMap(r),e]}export{r as a};
