import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-7H2XRFFJ.js";import"./chunk-57RJM6TO.js";import"./chunk-SPFYZGDN.js";import"./chunk-WJPNG7P6.js";import"./chunk-Z4KZRTZW.js";export{r as bundleRequirements,o as readBundle};
