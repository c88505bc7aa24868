import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-ZHXG3KPO.js";import"./chunk-V2ONYHSP.js";import"./chunk-NCNNKSVF.js";import"./chunk-E5TDSULO.js";import"./chunk-Z4KZRTZW.js";export{r as bundleRequirements,o as readBundle};
