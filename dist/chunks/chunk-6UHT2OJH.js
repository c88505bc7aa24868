import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as c,b as o}from"./chunk-Z4KZRTZW.js";var a=o((i,r)=>{var e=c("path");r.exports=typeof e=="function"?e:Object.create(e)});var f=o((l,n)=>{var t=c("fs");n.exports=typeof t=="function"?t:Object.create(t)});export{f as a,a as b};
