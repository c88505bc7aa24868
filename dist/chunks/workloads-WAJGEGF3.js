import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o}from"./chunk-OX4KZ75V.js";import"./chunk-NFSI3LZV.js";import"./chunk-4ANTVJVY.js";import"./chunk-EOXDXGG2.js";import"./chunk-NF5TZYGH.js";export{o as fromWorkloads};
