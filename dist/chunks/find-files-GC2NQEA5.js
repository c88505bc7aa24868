import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-J3SWUNZD.js";import"./chunk-HL63IGUO.js";import"./chunk-3XJNWOJE.js";import"./chunk-Z4KZRTZW.js";export{o as KUSTOMIZATIONS,r as findWorkloads};
