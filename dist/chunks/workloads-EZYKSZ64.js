import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o}from"./chunk-UDBCTG4C.js";import"./chunk-GMFVCDIJ.js";import"./chunk-WIJQHJJU.js";import"./chunk-7ZHU2ZBA.js";import"./chunk-NF5TZYGH.js";export{o as fromWorkloads};
