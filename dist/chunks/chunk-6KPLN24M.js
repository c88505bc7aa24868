import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{Pa as s,Za as p,e as n,i,n as f,na as c,ta as a,ua as m}from"./chunk-EN33SKST.js";import{d as u}from"./chunk-Z4KZRTZW.js";var l=u(p(),1);async function S(t,e){try{return g(await c(f(t,e),a.yamlSize.most))}catch(r){throw i(`cannot read ${e}`,r)}}var d={fffe:"utf-16le",feff:"utf-16be"};function g(t){m("yamlSize",t.length,"it");let e=d[t.toString("hex",0,2)]??"utf-8",r=new TextDecoder(e).decode(t),o=r.search(e==="utf-8"&&(0,l.isUtf8)(t)?/\0/:/[\0\uFFFD]/);if(o>=0)throw new n(`line ${r.slice(0,o).split(`
`).length} is not UTF-8 text. Save the file as UTF-8`);return s(r.replace(/\r\n?/g,`
`).replace(/^\uFEFF+/gm,""))}export{S as a,g as b};
