import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{b as D}from"./chunk-KJN5V7B4.js";import"./chunk-2WAHQA44.js";import"./chunk-6KPLN24M.js";import{B as k,Eb as P,Oa as b,Qb as q,Rb as A,Sb as N,Tb as U,Ub as H,Xb as j,Yb as _,aa as C,ab as x,ba as O,bb as F,d as v,jb as I,ob as L,rb as M,xb as T}from"./chunk-EN33SKST.js";import{d as R}from"./chunk-Z4KZRTZW.js";var z=R(v(),1);var $=R(v(),1);var Y=5,J=20;function B(t,{data:e,programs:n}){let s=new Set([...e.keys()].flatMap(N)),c=(f,m)=>[...f.children.keys()].map(i=>`${m}/${i}`).every(i=>e.has(i)||s.has(i)||n.get(i)?.owner==="own"),a=(f,m,i)=>{let d=Array.from(f.children,([r,w])=>({path:`${m}/${r}`,node:w})),g=d.filter(r=>e.has(r.path)).map(r=>r.path),o=d.filter(r=>s.has(r.path)&&!e.has(r.path)),u=!U(m)&&c(f,m),p=o.length===0&&g.length===
d.length;if(i||u&&(p||o.length>J))return[`${h(m)}/*`];let l=u&&d.length>1;return[...g.length>Y?Q(g):g.map(h),...o.flatMap(r=>r.node.type==="directory"?a(r.node,r.path,l):[])]};return[...new Set(a(t.root,"",!1))]}function Q(t){return t.map(e=>{let n=$.posix.extname(e);return/^\.[a-z]\w*$/.test(n)?$.posix.join(h($.posix.dirname(e)),`*${n}`):h(e)})}function h(t){return A(t.replace(/[*?[\]{}\\,"']|\s$|\s(?=\/)/g,
"?"))}function y(t){return/^[\w/][\w./+*-]*$/.test(t)&&t.includes("/")?t:O(t).trim()}var E=t=>`[${t.map(y).join(", ")}]`;function K(t,e,n){return t.map(({path:c,platforms:a,problem:f})=>{let m=e.every(i=>a.includes(i))?y(c):`{ path: ${y(c)}, platforms: ${E(a)} }`;return f?`  # ${C(f)}
  # - ${m}`:`  - ${m}`}).join(`
`)||`  # - ${n}`}function X(t){let e=t.map(({rule:s,glob:c,message:a})=>`  - rule: ${s}
    path: ${y(c)}
    reason: ${y(`Found by init: ${a}`)}
`);return e.length>0?`
# CAUTION: this image fails the checks that always run. Correct each of these errors and delete its entry.
ignore:
${e.join("")}`:""}function W({image:t,platforms:e,executables:n,files:s,known:c,config:a}){return`# imagegate rules, started from ${C(t)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1
${X(c)}
# Programs that must be able to start. These are the ones that the image's own build added.
# ENTRYPOINT, CMD, HEALTHCHECK and USER are checked in any case.
executables:
${K(n,e,"/usr/local/bin/notify.sh")}

# Files that must be there and readable. These are the build's own, by folder.
files:
${K(s,e,"/etc/ssl/certs/ca-certificates.crt")}

# Platforms that must be present.
platforms: ${E(e)}

# What must never ship.
# absent:
#   - /**/.git

# image-config:
#   entrypoint: ${E(a?.entrypoint??[])}
#   user: ${y(a?.user??"")}

# A real run, for what no static check can see. It needs Docker or Podman's socket.
# smoke-tests:
#   - name: shows its help
#     args: [--help]
`}async function Ct({image:t,insecureRegistries:e},n){let s=new F(n),c=await I(n,t,{insecureRegistries:e,sink:s.sink}),a={executables:new Map,files:new Map},f=new Map;for(let[i,d]of await s.unpack(c)){let g=new q(i,d),o=await x(()=>tt(n,g));for(let p of["executables","files"])for(let{path:l,problem:r}of o[p]){let w=`${l}\0${r===void 0}`,S=a[p].get(w)??{path:l,problem:r,platforms:[]};S.platforms=[...new Set(
[...S.platforms,k(i.platform)])],a[p].set(w,S)}let u=[..._(g).filter(V),...await x(()=>G(g,Z))];for(let{rule:p,path:l,message:r}of u)f.set(`${p} ${l}`,{rule:p,glob:b(l),message:b(r)})}let m=i=>[...a[i].values()].sort((d,g)=>d.path<g.path?-1:1);return W({image:t.text,platforms:[...new Set(c.platforms.map(({platform:i})=>k(i)))],executables:m("executables"),files:m("files"),known:[...f.values()],config:c.
platforms[0]?.config})}var Z=(t,e,n)=>{let s=M(t.config);return[...P(t,e,n),...s?D(s,e,n):[]]};async function tt(t,e){let n=new Map,s=(o,u)=>{let p=n.get(`${o} ${u}`);if(p)return p;let[l]=G(e,L([{list:o,pattern:u,need:{by:"init"}}])),r={path:u,problem:l&&b(l.message)};return n.set(`${o} ${u}`,r),r},c=async(o,u,p)=>{await t.checkpoint();let l=s(o,u),r=l.problem&&p?s(o,p):l;return r.problem?l:r},a=H(
e),f=[],m=[];for(let[o,{owner:u}]of a.programs)u==="own"&&f.push(await c("executables",h(o),o));for(let o of B(e.tree,a))m.push(await c("files",o,o.endsWith("/*")?z.posix.dirname(o):void 0));let{entrypoint:i,cmd:d}=e.image.config,g=[...i,...d].some(Boolean)||[...f,...m].some(({problem:o})=>!o);return{executables:f,files:g?m:[...m,await c("files","/etc/os-release","/")]}}function G(t,e){let n=T(t.image.
config,{runAs:void 0,provided:[],grantedCapabilities:[]});return e(t.image,n,t.tree).flatMap(s=>s.kind==="smoke"?[]:j(t,s).faults).filter(V)}function V({severity:t}){return t==="error"}export{Ct as starterRules};
