import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as c,c as o}from"./chunk-NF5TZYGH.js";var r=o((n,t)=>{var e=c("assert");t.exports=typeof e=="function"?e:Object.create(e)});export{r as a};
