import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r}from"./chunk-P7ST4CHV.js";import"./chunk-P4HKSNIL.js";import"./chunk-6N3OAJEF.js";import"./chunk-Z4KZRTZW.js";export{o as KUSTOMIZATIONS,r as findWorkloads};
