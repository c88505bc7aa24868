import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o}from"./chunk-HX4BWK62.js";import"./chunk-6MASN2TY.js";import"./chunk-IYSDGIPE.js";import"./chunk-EOXDXGG2.js";import"./chunk-NF5TZYGH.js";export{o as bundleRequirements};
