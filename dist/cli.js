#!/usr/bin/env node
import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as I,b as P,c as D}from"./chunks/chunk-OX4L6IVN.js";import"./chunks/chunk-DW2BEUGG.js";import"./chunks/chunk-S23Z262E.js";import{Ac as j,B as v,Va as Q,e as S,ea as u,fa as M,h as x,la as C,o as b,qa as l,sa as d,vc as F,ya as k,zc as L}from"./chunks/chunk-H52FXWI4.js";import{a as J,c as U,e as $}from"./chunks/chunk-NF5TZYGH.js";var K=U((ce,_)=>{var A=J("node:tty");_.exports=typeof A=="function"?A:Object.create(A)});var G=$(Q(),1);var O=new Map(M.flatMap(t=>{let{flag:e,shape:n}=u[t];return e?[[e,{name:t,type:n==="boolean"?"boolean":"string"}]]:[]}));function W(t){let e=Object.fromEntries([...O].map(([r,{type:c}])=>[r,{type:c}])),{tokens:n}=(0,G.parseArgs)({args:t,options:e,strict:!1,tokens:!0}),o={},s=[],p=[],m=r=>({command:r,raw:o,problem:void 0,strays:[]});for(let r of n){if(r.kind==="positional"&&p.push(r.value),r.kind!==
"option")continue;if(r.name==="help"||r.name==="h")return m("help");if(r.name==="version")return m("version");let c=O.get(r.name),y=r.value??(c?.type==="boolean"?"true":void 0),N=t[r.index+1]??"";c?y===void 0||!r.inlineValue&&y.startsWith("--")?s.push(`${r.rawName} needs a value.`):c.type==="boolean"&&!r.inlineValue&&/^(true|false)$/i.test(N)?s.push(`write ${r.rawName}=${N}, with no space.`):o[c.name]=
[...o[c.name]??[],y]:s.push(`unknown flag ${r.rawName}.${v(r.rawName,[...O.keys()].map(B=>`--${B}`))}`)}let[i,...h]=p,[a,w]=h;if(i==="help")return m(i);i===void 0?s.push("no command was given."):i==="push"?(o["push-reports"]=h,h.some(r=>!r.trim())&&s.push("the path of a report is empty.")):(i!=="check"&&i!=="init"&&s.push(`unknown command "${i}": use check, push or init.`),w!==void 0&&s.push(`one \
run takes one image, but "${w}" follows "${a}". Quote globs.`),a!==void 0&&(o.image=[a])),i==="init"&&Object.keys(o).some(r=>r!=="image"&&r!=="insecure-registries")&&s.push("init takes an image, and no flag but --insecure-registry.");let[T]=s;if(!T)return{command:i,raw:o,problem:void 0,strays:[]};let q=new S(`${T} See imagegate --help`);return{command:i==="push"?i:"check",raw:o,problem:q,strays:t.
filter(X)}}var H=new RegExp(`^(-[\\w-]+=)?(${P.join("|")})=`,"i");function X(t,e,n){let o=(m="")=>m.startsWith("-")&&v(m.replace(/=.*/s,""),["--report"])!=="",[s="",p]=[n[e-1],n[e-2]];return H.test(t)||o(t)||o(s)&&!s.includes("=")||o(p)&&H.test(`${s}=`)}function z(t){let{flag:e}=u[t];return`--${e}`}function Y(){return`Check that a container image can really start, and push exactly that image or nothing.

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
${Object.values(u).flatMap(({flag:e,value:n="",help:o})=>e?[`  ${`--${e} ${n}`.padEnd(28)}${o}`]:[]).join(`
`)}

The push command takes only these flags, and --push=false for a dry run:
  ${F.filter(e=>e!=="push").map(z).join(" ")}

Exit status:
  0 passed   1 blocked by findings   2 could not check   3 passed, but the push failed
`}var V=$(K(),1);function E(t){let{NO_COLOR:e,FORCE_COLOR:n}=process.env;return!e&&!!(t.isTTY||n)&&V.WriteStream.prototype.hasColors(16)}var g=class{isLive=!!process.stderr.isTTY&&process.env.TERM!=="dumb";isShowing=!1;shownAt=0;phase(e){this.show(e)}info(e){this.clear(),process.stderr.write(`${l(e)}
`)}progress(e){Date.now()-this.shownAt>=100&&this.show(e)}secret(){}clear(){this.isShowing&&process.stderr.write("\r\x1B[K"),this.isShowing=!1}show(e){this.isLive&&(process.stderr.write(`\r\x1B[K${l(e).slice(0,(process.stderr.columns||80)-1)}`),this.isShowing=!0,this.shownAt=Date.now())}};var R=new I(d.couldNotCheck),f=new g;function Z({command:t,raw:e,problem:n,strays:o}){let s=D(e,o),p=s.targets.find(({path:a})=>a==="-"),m=s.targets.filter(a=>a!==p||a.format!=="text"),i=a=>{f.clear(),(p?p.format==="text":a.result!=="error")?b(k(a,E(process.stdout))):process.stderr.write(k(a,E(process.stderr)))};return j(R,{raw:e,isRelease:t==="push",...s,targets:m,problem:n??s.problem,log:f,outputs:[
i]})}async function ee({raw:t}){let{starterRules:e}=await import("./chunks/rules-7VEPH6UY.js");return R.within(f,async n=>{let o=await n.untilStopped(e(C(t),n));return await n.checkpoint(),o})}async function te(t){if(t.command==="check"||t.command==="push")return Z(t);try{let e=await{init:ee,help:Y,version:()=>`${L}
`}[t.command](t);return f.clear(),b(e),d.passed}catch(e){return f.clear(),process.stderr.write(`imagegate: ${l(x(e))}
`),d.couldNotCheck}}await R.end(await te(W(process.argv.slice(2))));
