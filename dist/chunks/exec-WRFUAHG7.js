import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{d as a,e as b}from"./chunk-NWAJYW5S.js";import"./chunk-HXMGEWJM.js";import"./chunk-Z4KZRTZW.js";export{a as exec,b as getExecOutput};
