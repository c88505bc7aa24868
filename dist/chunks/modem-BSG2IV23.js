import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a}from"./chunk-JZD24B5O.js";import"./chunk-HQWHCYVR.js";import"./chunk-Z4KZRTZW.js";export default a();
