import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as c,c as o}from"./chunk-NF5TZYGH.js";var a=o((i,r)=>{var e=c("http");r.exports=typeof e=="function"?e:Object.create(e)});var f=o((l,n)=>{var t=c("https");n.exports=typeof t=="function"?t:Object.create(t)});export{a,f as b};
