import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-YJV4US3M.js";import"./chunk-BI55UGBE.js";import"./chunk-OTT3WXJA.js";import"./chunk-Z4KZRTZW.js";export{r as bundleRequirements,o as readBundle};
