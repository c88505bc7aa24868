import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{b as o,c as r,d as m}from"./chunk-27HKSUQJ.js";import"./chunk-2GBEUIGR.js";import"./chunk-WRFLHJGB.js";import"./chunk-CQSOBO2Y.js";import"./chunk-JQYKAHE6.js";import"./chunk-RAL32ZSG.js";import"./chunk-RLVMSSM5.js";import"./chunk-NWFDX7KC.js";import"./chunk-TGTXVI3W.js";import"./chunk-S23Z262E.js";import"./chunk-EOXDXGG2.js";
import"./chunk-NF5TZYGH.js";export{o as openFromDocker,r as openFromPodman,m as openLocal};
