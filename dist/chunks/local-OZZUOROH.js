import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{b as o,c as r,d as m}from"./chunk-UPBXRO6J.js";import"./chunk-7VNQRXXF.js";import"./chunk-2WDRPLLA.js";import"./chunk-N3SWA5BW.js";import"./chunk-V6FZUNAY.js";import"./chunk-AAWI65HO.js";import"./chunk-JLRNCCPM.js";import"./chunk-VMRTXMC2.js";import"./chunk-TGTXVI3W.js";import"./chunk-S23Z262E.js";import"./chunk-7ZHU2ZBA.js";
import"./chunk-NF5TZYGH.js";export{o as openFromDocker,r as openFromPodman,m as openLocal};
