#!/usr/bin/env node
import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as R,b as I}from"./chunks/chunk-CVNMMPBD.js";import"./chunks/chunk-ZZGLKXWV.js";import{$b as C,Q as c,R as $,X as x,aa as u,bc as P,ca as h,cc as M,e as d,h as N,ia as b,ja as q,o as v,y as S}from"./chunks/chunk-EN33SKST.js";import{a as K,b as W,d as T}from"./chunks/chunk-Z4KZRTZW.js";var H=W((oe,G)=>{var O=K("node:tty");G.exports=typeof O=="function"?O:Object.create(O)});var D=T(q(),1);var y=new Map($.flatMap(t=>{let{flag:e,shape:a}=c[t];return e?[[e,{name:t,type:a==="boolean"?"boolean":"string"}]]:[]}));function L(t){let e=Object.fromEntries([...y].map(([s,{type:m}])=>[s,{type:m}])),{tokens:a}=(0,D.parseArgs)({args:t,options:e,strict:!1,tokens:!0}),o={},r=[],p=[];for(let s of a){if(s.kind==="positional"&&p.push(s.value),s.kind!=="option")continue;if(s.name==="help"||s.name==="h")
return{command:"help",raw:o,problem:void 0};if(s.name==="version")return{command:"version",raw:o,problem:void 0};let m=y.get(s.name),k=s.value??(m?.type==="boolean"?"true":void 0);m?k===void 0||!s.inlineValue&&k.startsWith("--")?r.push(`${s.rawName} needs a value.`):o[m.name]=[...o[m.name]??[],k]:r.push(`unknown flag ${s.rawName}.${S(s.rawName,[...y.keys()].map(_=>`--${_}`))}`)}let[n,...l]=p,[i,w]=l;
if(n==="help")return{command:n,raw:o,problem:void 0};n===void 0?r.push("no command was given."):n==="push"?(o["push-reports"]=l,l.some(s=>!s.trim())&&r.push("the path of a report is empty.")):(n!=="check"&&n!=="init"&&r.push(`unknown command "${n}": use check, push or init.`),w!==void 0&&r.push(`one run takes one image, but "${w}" follows "${i}". Quote globs.`),i!==void 0&&(o.image=[i]));let Y=r[0]?
new d(`${r[0]} See imagegate --help`):void 0;return{command:n==="init"||n==="push"?n:"check",raw:o,problem:Y}}function B(t){let{flag:e}=c[t];return`--${e}`}function F(){return`Check that a container image can really start, and push exactly that image or nothing.

Usage:
  imagegate check IMAGE [flags]   check the image; with --push, push it if it passes
  imagegate push REPORT...        push the images whose JSON reports passed: all, or none
  imagegate init IMAGE            print a starter rules file from a good image
  imagegate --help | --version

IMAGE:
  app:v1                      in Docker, else in Podman; never in a registry
  ./out.tar                   an archive or OCI layout
  docker://quay.io/team/app   in a registry
  docker-daemon:NAME, containers-storage:NAME,
  docker-archive:PATH[:REF], oci:PATH[:REF], oci-archive:PATH[:REF]

The image's own ENTRYPOINT, CMD, HEALTHCHECK and USER are always checked.

Flags (those that take a list can be repeated; a report's PATH may be - for standard output):
${Object.values(c).flatMap(({flag:e,value:a="",help:o})=>e?[`  ${`--${e} ${a}`.padEnd(28)}${o}`]:[]).join(`
`)}

push takes only these, and --push=false makes it a dry run:
  ${C.filter(e=>e!=="push").map(B).join(" ")}

Exit status:
  0 passed   1 blocked by findings   2 could not check   3 passed, but the push failed
`}var j=T(H(),1);function E(t){let{NO_COLOR:e,FORCE_COLOR:a}=process.env;return!e&&!!(t.isTTY||a)&&j.WriteStream.prototype.hasColors(16)}var g=class{isLive=!!process.stderr.isTTY&&process.env.TERM!=="dumb";isShowing=!1;shownAt=0;phase(e){this.show(e)}info(e){this.clear(),process.stderr.write(`${u(e)}
`)}progress(e){Date.now()-this.shownAt>=100&&this.show(e)}secret(){}clear(){this.isShowing&&process.stderr.write("\r\x1B[K"),this.isShowing=!1}show(e){this.isLive&&(process.stderr.write(`\r\x1B[K${u(e).slice(0,(process.stderr.columns||80)-1)}`),this.isShowing=!0,this.shownAt=Date.now())}};var A=new R(h.couldNotCheck),f=new g;function J({command:t,raw:e,problem:a}){let o=I(e),r=o.targets.find(({path:i})=>i==="-"),p=o.targets.filter(i=>i!==r||i.format!=="text"),n=i=>{f.clear(),(r?r.format==="text":i.result!=="error")?v(b(i,E(process.stdout))):process.stderr.write(b(i,E(process.stderr)))};return M(A,{raw:e,isRelease:t==="push",targets:p,problem:a??o.problem,log:f,outputs:[n]})}async function U({
raw:t,problem:e}){if(e)throw e;if(Object.keys(t).find(r=>r!=="image"&&r!=="insecure-registries"))throw new d("init takes an image, and no flag but --insecure-registry");let{starterRules:o}=await import("./chunks/init-FYSK45JP.js");return A.within(f,async r=>{let p=await r.untilStopped(o(x(t),r));return await r.checkpoint(),p})}async function V(t){if(t.command==="check"||t.command==="push")return J(
t);try{let e=await{init:U,help:F,version:()=>`${P}
`}[t.command](t);return f.clear(),v(e),h.passed}catch(e){return f.clear(),process.stderr.write(`imagegate: ${u(N(e))}
`),h.couldNotCheck}}await A.end(await V(L(process.argv.slice(2))));
