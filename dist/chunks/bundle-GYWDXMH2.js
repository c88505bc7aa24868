import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-KJN5V7B4.js";import"./chunk-2WAHQA44.js";import"./chunk-6KPLN24M.js";import"./chunk-EN33SKST.js";import"./chunk-Z4KZRTZW.js";export{r as bundleRequirements,o as readBundle};
