#!/usr/bin/env node
import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as A}from"./chunks/chunk-FWY7V6HK.js";import{F as l,G as E,H as y,M as u,O as g,T,U as G,e as f,h as v,q as k,ub as O,vb as x,wb as N,xb as $}from"./chunks/chunk-3XJNWOJE.js";import{d as L}from"./chunks/chunk-Z4KZRTZW.js";var R=L(G(),1);var b=new Map(E.flatMap(t=>{let{flag:e,shape:o}=l[t];return e?[[e,{name:t,type:o==="boolean"?"boolean":"string"}]]:[]}));function S(t){let e=Object.fromEntries([...b].map(([s,{type:m}])=>[s,{type:m}])),{tokens:o}=(0,R.parseArgs)({args:t,options:e,strict:!1,tokens:!0}),r={},n=[],i=[];for(let s of o){if(s.kind==="positional"&&i.push(s.value),s.kind!=="option")continue;if(s.name==="help"||s.name==="h")
return{command:"help",raw:r,problem:void 0};if(s.name==="version")return{command:"version",raw:r,problem:void 0};let m=b.get(s.name),w=s.value??(m?.type==="boolean"?"true":void 0);m?w===void 0||!s.inlineValue&&w.startsWith("--")?n.push(`${s.rawName} needs a value.`):r[m.name]=[...r[m.name]??[],w]:n.push(`unknown flag ${s.rawName}.${k(s.rawName,[...b.keys()].map(F=>`--${F}`))}`)}let[a,p,c]=i;if(a===
"help")return{command:a,raw:r,problem:void 0};a===void 0?n.push("no command was given."):a!=="check"&&a!=="init"&&n.push(`unknown command "${a}": use check or init.`),c!==void 0&&n.push(`one run takes one image, but "${c}" follows "${p}". Quote globs.`),p!==void 0&&(r.image=[p]);let P=n[0]?new f(`${n[0]} See imagegate --help`):void 0;return{command:a==="init"?"init":"check",raw:r,problem:P}}function I(){return`Check that a container image can really start, and push exactly that image or nothing.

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
${Object.values(l).flatMap(({flag:e,value:o="",help:r})=>e?[`  ${`--${e} ${o}`.padEnd(28)}${r}`]:[]).join(`
`)}

Exit status:
  0 passed   1 blocked by findings   2 could not check   3 passed, but the push failed
`}function C(t){let{NO_COLOR:e,FORCE_COLOR:o,TERM:r}=process.env;return e?!1:o?o!=="0":!!t.isTTY&&r!=="dumb"}var h=class{isLive=!!process.stderr.isTTY&&process.env.TERM!=="dumb";isShowing=!1;shownAt=0;phase(e){this.show(e)}info(e){this.clear(),process.stderr.write(`${u(e)}
`)}progress(e){Date.now()-this.shownAt>=100&&this.show(e)}secret(){}clear(){this.isShowing&&process.stderr.write("\r\x1B[K"),this.isShowing=!1}show(e){this.isLive&&(process.stderr.write(`\r\x1B[K${u(e).slice(0,(process.stderr.columns||80)-1)}`),this.isShowing=!0,this.shownAt=Date.now())}};var d=new h;async function H({raw:t,problem:e}){let o=A(t),r=o.targets.find(({path:c})=>c==="-"),n=o.targets.filter(c=>c!==r||c.format!=="text"),i=await x({raw:t,targets:n,problem:e??o.problem,log:d});d.clear();let p=(r?r.format==="text":i.result!=="error")?process.stdout:process.stderr;return p.write(T(i,C(p))),i.exitCode}async function j({raw:t,problem:e}){try{if(e)throw e;if(Object.keys(t).find(
i=>i!=="image"&&i!=="insecure-registries"))throw new f("init takes an image, and no flag but --insecure-registry");let{starterRules:r}=await import("./chunks/init-JE6QHYU3.js"),n=await N(d,i=>r(y(t),i));return d.clear(),process.stdout.write(n),g.passed}catch(o){return d.clear(),process.stderr.write(`imagegate: ${u(v(o))}
`),g.couldNotCheck}}function M(t){return process.stdout.write(t),g.passed}for(let t of[process.stdout,process.stderr])t.on("error",()=>{});var Y={check:H,init:j,help:()=>M(I()),version:()=>M(`${O}
`)},D=S(process.argv.slice(2));await $(await Y[D.command](D));
