import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a}from"./chunk-6FHHT3T6.js";import"./chunk-2YZZJNP3.js";import"./chunk-NF5TZYGH.js";export default a();
