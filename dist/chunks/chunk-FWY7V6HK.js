import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{I as a,e as n}from"./chunk-3XJNWOJE.js";var i=["text","json","junit","sarif","markdown"];function g(f){let r=[],o;for(let p of a(f,"reports",String)){let[,m,t]=/^([^=]*)=(.+)$/s.exec(p)??[],s=i.find(e=>e===m);!s||!t?o??=new n(`reports: "${p}" is not FORMAT=PATH with one of ${i.join(", ")}`):r.some(e=>e.path===t)?o??=new n(`reports: two reports would go to ${t==="-"?"standard output":t}`):r.push({format:s,path:t})}return o?{targets:r,problem:o}:
{targets:r}}export{g as a};
