import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o}from"./chunk-D6T4GWKT.js";import"./chunk-LPSOPJSR.js";import"./chunk-2FT4KC6J.js";import"./chunk-7ZHU2ZBA.js";import"./chunk-NF5TZYGH.js";export{o as bundleRequirements};
