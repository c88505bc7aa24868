import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a,b}from"./chunk-QZCYXHHD.js";import"./chunk-2NKEJGJY.js";import"./chunk-LZPNSQAY.js";import"./chunk-P3NIBHYF.js";import"./chunk-3IJMW6UR.js";import"./chunk-Z4KZRTZW.js";export{a as KUSTOMIZATIONS,b as findWorkloads};
