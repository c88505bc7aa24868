import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-HDT5VXD7.js";import"./chunk-35SYH47Q.js";import"./chunk-MXS2J3BC.js";import"./chunk-MMYXJ6UW.js";import"./chunk-Z4KZRTZW.js";export{r as bundleRequirements,o as readBundle};
