#!/usr/bin/env node
import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as $,b as C}from"./chunks/chunk-OJ2FCRKI.js";import"./chunks/chunk-ZZGLKXWV.js";import{Q as c,R as x,X as I,_b as P,aa as u,ac as M,bc as D,ca as h,e as d,h as R,ia as k,ma as q,o as b,y as S}from"./chunks/chunk-E5TDSULO.js";import{a as V,b as W,d as N}from"./chunks/chunk-Z4KZRTZW.js";var j=W((ne,H)=>{var O=V("node:tty");H.exports=typeof O=="function"?O:Object.create(O)});var L=N(q(),1);var y=new Map(x.flatMap(t=>{let{flag:e,shape:a}=c[t];return e?[[e,{name:t,type:a==="boolean"?"boolean":"string"}]]:[]}));function F(t){let e=Object.fromEntries([...y].map(([o,{type:p}])=>[o,{type:p}])),{tokens:a}=(0,L.parseArgs)({args:t,options:e,strict:!1,tokens:!0}),n={},r=[],m=[];for(let o of a){if(o.kind==="positional"&&m.push(o.value),o.kind!=="option")continue;if(o.name==="help"||o.name==="h")
return{command:"help",raw:n,problem:void 0};if(o.name==="version")return{command:"version",raw:n,problem:void 0};let p=y.get(o.name),v=o.value??(p?.type==="boolean"?"true":void 0),T=t[o.index+1]??"";p?v===void 0||!o.inlineValue&&v.startsWith("--")?r.push(`${o.rawName} needs a value.`):p.type==="boolean"&&!o.inlineValue&&/^(true|false)$/i.test(T)?r.push(`write ${o.rawName}=${T}, with no space.`):n[p.
name]=[...n[p.name]??[],v]:r.push(`unknown flag ${o.rawName}.${S(o.rawName,[...y.keys()].map(K=>`--${K}`))}`)}let[s,...l]=m,[i,w]=l;if(s==="help")return{command:s,raw:n,problem:void 0};s===void 0?r.push("no command was given."):s==="push"?(n["push-reports"]=l,l.some(o=>!o.trim())&&r.push("the path of a report is empty.")):(s!=="check"&&s!=="init"&&r.push(`unknown command "${s}": use check, push or\
 init.`),w!==void 0&&r.push(`one run takes one image, but "${w}" follows "${i}". Quote globs.`),i!==void 0&&(n.image=[i]));let _=r[0]?new d(`${r[0]} See imagegate --help`):void 0;return{command:s==="init"||s==="push"?s:"check",raw:n,problem:_}}function B(t){let{flag:e}=c[t];return`--${e}`}function G(){return`Check that a container image can really start, and push exactly that image or nothing.

Usage:
  imagegate check IMAGE [flags]   check the image; with --push, push it if it passes
  imagegate push REPORT...        push the images of several JSON reports: all of them, or none
  imagegate init IMAGE            print a starter rules file from a good image
  imagegate --help | --version

IMAGE:
  app:v1                      in Docker, or else in Podman (never in a registry)
  ./out.tar                   an archive or OCI layout
  docker://quay.io/team/app   in a registry
  docker-daemon:NAME, containers-storage:NAME,
  docker-archive:PATH[:REF], oci:PATH[:REF], oci-archive:PATH[:REF]

The image's own ENTRYPOINT, CMD, HEALTHCHECK and USER are always checked.

Flags (those that take a list can be repeated; a report's PATH may be - for standard output):
${Object.values(c).flatMap(({flag:e,value:a="",help:n})=>e?[`  ${`--${e} ${a}`.padEnd(28)}${n}`]:[]).join(`
`)}

The push command takes only these flags, and --push=false for a dry run:
  ${P.filter(e=>e!=="push").map(B).join(" ")}

Exit status:
  0 passed   1 blocked by findings   2 could not check   3 passed, but the push failed
`}var Y=N(j(),1);function E(t){let{NO_COLOR:e,FORCE_COLOR:a}=process.env;return!e&&!!(t.isTTY||a)&&Y.WriteStream.prototype.hasColors(16)}var g=class{isLive=!!process.stderr.isTTY&&process.env.TERM!=="dumb";isShowing=!1;shownAt=0;phase(e){this.show(e)}info(e){this.clear(),process.stderr.write(`${u(e)}
`)}progress(e){Date.now()-this.shownAt>=100&&this.show(e)}secret(){}clear(){this.isShowing&&process.stderr.write("\r\x1B[K"),this.isShowing=!1}show(e){this.isLive&&(process.stderr.write(`\r\x1B[K${u(e).slice(0,(process.stderr.columns||80)-1)}`),this.isShowing=!0,this.shownAt=Date.now())}};var A=new $(h.couldNotCheck),f=new g;function J({command:t,raw:e,problem:a}){let n=C(e),r=n.targets.find(({path:i})=>i==="-"),m=n.targets.filter(i=>i!==r||i.format!=="text"),s=i=>{f.clear(),(r?r.format==="text":i.result!=="error")?b(k(i,E(process.stdout))):process.stderr.write(k(i,E(process.stderr)))};return D(A,{raw:e,isRelease:t==="push",targets:m,problem:a??n.problem,log:f,outputs:[s]})}async function U({
raw:t,problem:e}){if(e)throw e;if(Object.keys(t).find(r=>r!=="image"&&r!=="insecure-registries"))throw new d("init takes an image, and no flag but --insecure-registry");let{starterRules:n}=await import("./chunks/init-CSGA4BAP.js");return A.within(f,async r=>{let m=await r.untilStopped(n(I(t),r));return await r.checkpoint(),m})}async function Q(t){if(t.command==="check"||t.command==="push")return J(
t);try{let e=await{init:U,help:G,version:()=>`${M}
`}[t.command](t);return f.clear(),b(e),h.passed}catch(e){return f.clear(),process.stderr.write(`imagegate: ${u(R(e))}
`),h.couldNotCheck}}await A.end(await Q(F(process.argv.slice(2))));
