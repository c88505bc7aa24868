import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{b as D}from"./chunk-ZHXG3KPO.js";import"./chunk-V2ONYHSP.js";import"./chunk-NCNNKSVF.js";import{$a as x,B as k,Db as P,Oa as b,Pb as q,Qb as N,Rb as A,Sb as U,Tb as H,Wb as j,Xb as _,aa as C,ab as v,ba as O,d as F,ib as I,nb as L,qb as M,wb as T}from"./chunk-E5TDSULO.js";import{d as R}from"./chunk-Z4KZRTZW.js";var G=R(F(),1);var $=R(F(),1);var Y=5,J=20;function B(t,{data:e,programs:n}){let s=new Set([...e.keys()].flatMap(A)),f=(c,m)=>[...c.children.keys()].map(i=>`${m}/${i}`).every(i=>e.has(i)||s.has(i)||n.get(i)?.owner==="own"),a=(c,m,i)=>{let g=Array.from(c.children,([r,w])=>({path:`${m}/${r}`,node:w})),d=g.filter(r=>e.has(r.path)).map(r=>r.path),o=g.filter(r=>s.has(r.path)&&!e.has(r.path)),u=!U(m)&&f(c,m),p=o.length===0&&d.length===
g.length;if(i||u&&(p||o.length>J))return[`${h(m)}/*`];let l=u&&g.length>1;return[...d.length>Y?Q(d):d.map(h),...o.flatMap(r=>r.node.type==="directory"?a(r.node,r.path,l):[])]};return[...new Set(a(t.root,"",!1))]}function Q(t){return t.map(e=>{let n=$.posix.extname(e);return/^\.[a-z]\w*$/.test(n)?$.posix.join(h($.posix.dirname(e)),`*${n}`):h(e)})}function h(t){return N(t.replace(/\[(?=.*\])|[*?\]{}\\,"']|\s$|\s(?=\/)/gs,
"?"))}function y(t){return/^[\w/][\w./+*-]*$/.test(t)&&t.includes("/")?t:O(t).trim()}var E=t=>`[${t.map(y).join(", ")}]`;function K(t,e,n){return t.map(({path:f,platforms:a,problem:c})=>{let m=e.every(i=>a.includes(i))?y(f):`{ path: ${y(f)}, platforms: ${E(a)} }`;return c?`  # ${C(c)}
  # - ${m}`:`  - ${m}`}).join(`
`)||`  # - ${n}`}function X(t){let e=t.map(({rule:s,glob:f,message:a})=>`  - rule: ${s}
    path: ${y(f)}
    reason: ${y(`Found by init: ${a}`)}
`);return e.length>0?`
# CAUTION: this image fails the checks that always run. Correct each of these errors and delete its entry.
ignore:
${e.join("")}`:""}function z({image:t,platforms:e,executables:n,files:s,known:f,config:a}){return`# imagegate rules, generated from ${C(t)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1
${X(f)}
# Programs that must be able to start. These are the ones that the image's own build added.
# ENTRYPOINT, CMD, HEALTHCHECK and USER are always checked.
executables:
${K(n,e,"/usr/local/bin/notify.sh")}

# Files that must exist and be readable. These are the ones that the build added, by folder.
files:
${K(s,e,"/etc/ssl/certs/ca-certificates.crt")}

# Platforms that must be present.
platforms: ${E(e)}

# Files that must not be in the image.
# absent:
#   - /**/.git

# image-config:
#   entrypoint: ${E(a?.entrypoint??[])}
#   user: ${y(a?.user??"")}

# Commands to run in the image, for faults that static checks cannot find. It needs Docker or Podman's socket.
# smoke-tests:
#   - name: shows its help
#     args: [--help]
`}async function Ct({image:t,insecureRegistries:e},n){let s=new v(n),f=await I(n,t,{insecureRegistries:e,sink:s.sink}),a={executables:new Map,files:new Map},c=new Map;for(let[i,g]of await s.unpack(f)){let d=new q(i,g),o=await x(()=>tt(n,d));for(let p of["executables","files"])for(let{path:l,problem:r}of o[p]){let w=`${l}\0${r===void 0}`,S=a[p].get(w)??{path:l,problem:r,platforms:[]};S.platforms=[...new Set(
[...S.platforms,k(i.platform)])],a[p].set(w,S)}let u=[..._(d).filter(W),...await x(()=>V(d,Z))];for(let{rule:p,path:l,message:r}of u)c.set(`${p} ${l}`,{rule:p,glob:b(l),message:b(r)})}let m=i=>[...a[i].values()].sort((g,d)=>g.path<d.path?-1:1);return z({image:t.text,platforms:[...new Set(f.platforms.map(({platform:i})=>k(i)))],executables:m("executables"),files:m("files"),known:[...c.values()],config:f.
platforms[0]?.config})}var Z=(t,e,n)=>{let s=M(t.config);return[...P(t,e,n),...s?D(s,e,n):[]]};async function tt(t,e){let n=new Map,s=(o,u)=>{let p=n.get(`${o} ${u}`);if(p)return p;let[l]=V(e,L([{list:o,pattern:u,need:{by:"init"}}])),r={path:u,problem:l&&b(l.message)};return n.set(`${o} ${u}`,r),r},f=async(o,u,p)=>{await t.checkpoint();let l=s(o,u),r=l.problem&&p?s(o,p):l;return r.problem?l:r},a=H(
e),c=[],m=[];for(let[o,{owner:u}]of a.programs)u==="own"&&c.push(await f("executables",h(o),o));for(let o of B(e.tree,a))m.push(await f("files",o,o.endsWith("/*")?G.posix.dirname(o):void 0));let{entrypoint:i,cmd:g}=e.image.config,d=[...i,...g].some(Boolean)||[...c,...m].some(({problem:o})=>!o);return{executables:c,files:d?m:[...m,await f("files","/etc/os-release","/")]}}function V(t,e){let n=T(t.image.
config,{runAs:void 0,provided:[],grantedCapabilities:[]});return e(t.image,n,t.tree).flatMap(s=>s.kind==="smoke"?[]:j(t,s).faults).filter(W)}function W({severity:t}){return t==="error"}export{Ct as starterRules};
