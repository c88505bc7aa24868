import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o}from"./chunk-WDZYMB5L.js";import"./chunk-HQVOIIBA.js";import"./chunk-IOQVV4B3.js";import"./chunk-H52FXWI4.js";import"./chunk-NF5TZYGH.js";export{o as fromWorkloads};
