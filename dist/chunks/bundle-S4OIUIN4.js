import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-F74P37BY.js";import"./chunk-NFVBM64G.js";import"./chunk-AFH5UZZV.js";import"./chunk-5KZYBDHO.js";import"./chunk-Z4KZRTZW.js";export{r as bundleRequirements,o as readBundle};
