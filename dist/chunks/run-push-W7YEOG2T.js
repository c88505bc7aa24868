import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as o,b as r,c as m}from"./chunk-JT2SAHJD.js";import"./chunk-FOQSDKD4.js";import"./chunk-NOXTELHK.js";import"./chunk-LDJORWAX.js";import"./chunk-6S65F6AM.js";import"./chunk-FFDMMEHC.js";import"./chunk-WZKA65O6.js";import"./chunk-JLS3S6FA.js";import"./chunk-K6XRCYTJ.js";import"./chunk-TGTXVI3W.js";import"./chunk-S23Z262E.js";
import"./chunk-H52FXWI4.js";import"./chunk-NF5TZYGH.js";export{o as assertPublishable,m as checkImages,r as preparePush};
