import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{Pa as c,e as r,i as o,n,qa as i,wa as f,xa as a}from"./chunk-E5TDSULO.js";async function h(e,t){try{return l(await i(n(e,t),f.yamlSize.most))}catch(s){throw o(`cannot read ${t}`,s)}}var u={fffe:"utf-16le",feff:"utf-16be"},m="it is not UTF-8 text, or UTF-16 text with a BOM. Save the file as UTF-8";function l(e){a("yamlSize",e.length,"it");let t;try{t=new TextDecoder(u[e.toString("hex",0,2)],{fatal:!0}).decode(e)}catch{throw new r(m)}if(t.includes("\0"))throw new r(m);return c(
t.replace(/\r\n?/g,`
`).replace(/^\uFEFF+/gm,""))}export{h as a,l as b};
