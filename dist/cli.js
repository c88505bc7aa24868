#!/usr/bin/env node
import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as N,b as x}from"./chunks/chunk-SGUG5X4Z.js";import"./chunks/chunk-ZZGLKXWV.js";import{$ as l,Ab as C,O as d,P as R,U as $,Z as c,e as f,ea as v,fa as W,h as T,o as w,y as S,zb as I}from"./chunks/chunk-OTT3WXJA.js";import{a as Y,b as K,d as O}from"./chunks/chunk-Z4KZRTZW.js";var F=K((Z,L)=>{var k=Y("node:tty");L.exports=typeof k=="function"?k:Object.create(k)});var M=O(W(),1);var b=new Map(R.flatMap(t=>{let{flag:e,shape:s}=d[t];return e?[[e,{name:t,type:s==="boolean"?"boolean":"string"}]]:[]}));function D(t){let e=Object.fromEntries([...b].map(([i,{type:p}])=>[i,{type:p}])),{tokens:s}=(0,M.parseArgs)({args:t,options:e,strict:!1,tokens:!0}),n={},r=[],a=[];for(let i of s){if(i.kind==="positional"&&a.push(i.value),i.kind!=="option")continue;if(i.name==="help"||i.name==="h")
return{command:"help",raw:n,problem:void 0};if(i.name==="version")return{command:"version",raw:n,problem:void 0};let p=b.get(i.name),g=i.value??(p?.type==="boolean"?"true":void 0);p?g===void 0||!i.inlineValue&&g.startsWith("--")?r.push(`${i.rawName} needs a value.`):n[p.name]=[...n[p.name]??[],g]:r.push(`unknown flag ${i.rawName}.${S(i.rawName,[...b.keys()].map(j=>`--${j}`))}`)}let[o,u,A]=a;if(o===
"help")return{command:o,raw:n,problem:void 0};o===void 0?r.push("no command was given."):o!=="check"&&o!=="init"&&r.push(`unknown command "${o}": use check or init.`),A!==void 0&&r.push(`one run takes one image, but "${A}" follows "${u}". Quote globs.`),u!==void 0&&(n.image=[u]);let H=r[0]?new f(`${r[0]} See imagegate --help`):void 0;return{command:o==="init"?"init":"check",raw:n,problem:H}}function P(){return`Check that a container image can really start, and push exactly that image or nothing.

Usage:
  imagegate check IMAGE [flags]   check the image; with --push, push it if it passes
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
${Object.values(d).flatMap(({flag:e,value:s="",help:n})=>e?[`  ${`--${e} ${s}`.padEnd(28)}${n}`]:[]).join(`
`)}

Exit status:
  0 passed   1 blocked by findings   2 could not check   3 passed, but the push failed
`}var G=O(F(),1);function y(t){let{NO_COLOR:e,FORCE_COLOR:s}=process.env;return!e&&!!(t.isTTY||s)&&G.WriteStream.prototype.hasColors(16)}var h=class{isLive=!!process.stderr.isTTY&&process.env.TERM!=="dumb";isShowing=!1;shownAt=0;phase(e){this.show(e)}info(e){this.clear(),process.stderr.write(`${c(e)}
`)}progress(e){Date.now()-this.shownAt>=100&&this.show(e)}secret(){}clear(){this.isShowing&&process.stderr.write("\r\x1B[K"),this.isShowing=!1}show(e){this.isLive&&(process.stderr.write(`\r\x1B[K${c(e).slice(0,(process.stderr.columns||80)-1)}`),this.isShowing=!0,this.shownAt=Date.now())}};var E=new N(l.couldNotCheck),m=new h;function _({raw:t,problem:e}){let s=x(t),n=s.targets.find(({path:o})=>o==="-"),r=s.targets.filter(o=>o!==n||o.format!=="text"),a=o=>{m.clear(),(n?n.format==="text":o.result!=="error")?w(v(o,y(process.stdout))):process.stderr.write(v(o,y(process.stderr)))};return C(E,{raw:t,targets:r,problem:e??s.problem,log:m,outputs:[a]})}async function q({raw:t,problem:e}){if(e)
throw e;if(Object.keys(t).find(r=>r!=="image"&&r!=="insecure-registries"))throw new f("init takes an image, and no flag but --insecure-registry");let{starterRules:n}=await import("./chunks/init-6YDMSU5O.js");return E.within(m,async r=>{let a=await r.untilStopped(n($(t),r));return await r.checkpoint(),a})}async function B(t){if(t.command==="check")return _(t);try{let e=await{init:q,help:P,version:()=>`${I}\

`}[t.command](t);return m.clear(),w(e),l.passed}catch(e){return m.clear(),process.stderr.write(`imagegate: ${c(T(e))}
`),l.couldNotCheck}}await E.end(await B(D(process.argv.slice(2))));
