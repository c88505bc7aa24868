import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-HFSPEF4N.js";import"./chunk-7SQFJLD3.js";import"./chunk-C7WIGG3B.js";import"./chunk-7ZNOF4TK.js";import"./chunk-Z4KZRTZW.js";export{r as bundleRequirements,o as readBundle};
