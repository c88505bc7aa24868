import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o}from"./chunk-Y43FDJNT.js";import"./chunk-VD63OBHI.js";import"./chunk-GL5QFRNL.js";import"./chunk-H52FXWI4.js";import"./chunk-NF5TZYGH.js";export{o as bundleRequirements};
