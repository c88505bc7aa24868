import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{b as G,c as V,d as J,f as M,g as X}from"./chunk-XAEKP3OJ.js";import"./chunk-DZY4F7OI.js";import"./chunk-EPJ6U6MZ.js";import"./chunk-HQVOIIBA.js";import{a as Z}from"./chunk-Y43FDJNT.js";import{n as Q}from"./chunk-5DOHJM6G.js";import"./chunk-5TU4Y6XW.js";import{a as Y}from"./chunk-EPXGXYOQ.js";import"./chunk-IOQVV4B3.js";import"./chunk-VD63OBHI.js";
import{c as B,d as K}from"./chunk-GL5QFRNL.js";import"./chunk-K6XRCYTJ.js";import"./chunk-TGTXVI3W.js";import"./chunk-S23Z262E.js";import{$b as z,Eb as j,Fa as E,Kb as _,Mb as N,Nb as q,O as I,Pa as A,Ra as D,Ta as b,Wb as H,_b as U,b as St,bc as tt,cc as et,d as x,e as L,lc as nt,mc as rt,oc as ot,pc as st,qa as C,ra as v,sc as it,tc as at}from"./chunk-H52FXWI4.js";import{
e as S}from"./chunk-NF5TZYGH.js";var yt=S(x(),1);var R=S(x(),1);var bt=5,$t=20;function mt(t,{data:e,programs:o}){let a=new Set([...e.keys()].flatMap(rt)),n=(r,f)=>[...r.children.keys()].map(l=>`${f}/${l}`).every(l=>e.has(l)||a.has(l)||o.get(l)?.owner==="own"),s=(r,f,l)=>{let u=Array.from(r.children,([d,O])=>({path:`${f}/${d}`,node:O})),m=u.filter(d=>e.has(d.path)).map(d=>d.path),i=u.filter(d=>a.has(d.path)&&!e.has(d.path)),c=!ot(f)&&n(r,f),g=i.length===0&&m.length===
u.length;if(l||c&&(g||i.length>$t))return[`${w(f)}/*`];let p=c&&u.length>1;return[...m.length>bt?Ot(m):m.map(w),...i.flatMap(d=>d.node.type==="directory"?s(d.node,d.path,p):[])]};return[...new Set(s(t.root,"",!1))]}function Ot(t){return t.map(e=>{let o=R.posix.extname(e);return/^\.[a-z]\w*$/.test(o)?R.posix.join(w(R.posix.dirname(e)),`*${o}`):w(e)})}function w(t){return nt(t.replace(/\[(?=.*\])|[*?\]{}\\,"']|\s$|\s(?=\/)/gs,
"?"))}function y(t){return/^[\w/][\w./+*-]*$/.test(t)&&t.includes("/")?t:v(t).trim()}var P=t=>`[${t.map(y).join(", ")}]`;function lt(t,e,o){return t.map(({path:n,platforms:s,problem:r})=>{let f=e.every(l=>s.includes(l))?y(n):`{ path: ${y(n)}, platforms: ${P(s)} }`;return r?`  # ${C(r)}
  # - ${f}`:`  - ${f}`}).join(`
`)||`  # - ${o}`}function xt(t){let e=t.map(({rule:a,glob:n,message:s})=>`  - rule: ${a}
    path: ${y(n)}
    reason: ${y(`Found by init: ${s}`)}
`);return e.length>0?`
# CAUTION: this image fails some checks. Correct each of these errors and delete its entry.
ignore:
${e.join("")}`:""}function Ct({chosen:t,others:e,unread:o,samples:a}){let n=["# How users install this image. Paths are relative to this file.","workloads:",...t?[`  - ${y(t.path)}`]:[],...e.length>0?["  # Other ways to install it. They can all be read, but a trial install takes only one."]:[],...e.map(({path:r})=>`  # - ${y(r)}`),...o.flatMap(({path:r,why:f})=>[`  # ${C(f)}`,`  # - ${y(r)}`])];if(!t)
return`
${n.join(`
`)}
`;let s=new Set(e.flatMap(({name:r})=>r===t.name?[]:r));return`
${n.join(`
`)}

# What the workloads call this image.
workload-images:
${[`  - ${y(t.name)}`,...Array.from(s,r=>`  # - ${y(r)}`)].join(`
`)}

# To install the workloads on a throw-away control plane, turn this on. It needs Docker or Podman's socket.
# trial-install: true

# What a trial install gives the operator to do.
samples:
${a.map(r=>`  - ${y(r)}`).join(`
`)||"  # - config/samples"}
`}function ct({image:t,platforms:e,executables:o,files:a,workloads:n,known:s,config:r}){return`# imagegate rules, generated from ${C(t)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1
${xt(s)}${n?Ct(n):""}
# Programs that must be able to start. These are the ones that the image's own build added.
# ENTRYPOINT, CMD, HEALTHCHECK and USER are always checked.
executables:
${lt(o,e,"/usr/local/bin/notify.sh")}

# Files that must exist and be readable. These are the ones that the build added, by folder.
files:
${lt(a,e,"/etc/ssl/certs/ca-certificates.crt")}

# Platforms that must be present.
platforms: ${P(e)}

# Files that must not be in the image.
# absent:
#   - /**/.git

# image-config:
#   entrypoint: ${P(r?.entrypoint??[])}
#   user: ${y(r?.user??"")}

# Commands to run in the image, for faults that static checks cannot find. It needs Docker or Podman's socket.
# smoke-tests:
#   - name: shows its help
#     args: [--help]
`}var k=S(x(),1);var $=S(St(),1),h=S(x(),1);var[Et,Rt]=[6,5e3],Ft=/^(\..*|vendor|node_modules|third[-_]party|hack|integration|docs?|site|website)$/,It=/(^|\/)(samples?|examples?|crs?)(\/|$)|(^|\/)deploy(\/crds)?$/,Mt=/(^|\/)(deploy(ment)?|manifests|install)(\/kubernetes)?$/,Pt=500;function ft(t){let e=[t];for(let o of e){if(e.length>Rt||o.split(h.sep).length>=Et||T(o))continue;let a=gt(o).filter(n=>n.isDirectory()&&!Ft.test(n.name)&&!V.test(
n.name));e.push(...a.map(({name:n})=>(0,h.join)(o,n)).sort())}return e}function pt(t){let e=t.filter(n=>!/(^|\/)(samples?|examples?)(\/|$)/.test(n)),o=n=>(0,h.basename)(n)==="manifests"&&(0,$.existsSync)((0,h.join)(n,"../metadata/annotations.yaml")),a=n=>Mt.test(n)&&!o(n)&&(0,h.basename)((0,h.dirname)(n))!=="config"&&dt(n).length>0;return[...e.filter(T),...e.filter(n=>/(^|\/)config\/(default|install(ation)?)$/.
test(n)&&G(n)),...e.filter(o).slice(0,1),...e.filter(n=>a(n)&&!T(n))]}async function ut(t,e,o){let a=(m,i)=>`${m}/${i}`,n=new Set(o.ofKind("CustomResourceDefinition").map(({item:m})=>a(m.get("spec","group")?.text,m.get("spec","names","kind")?.text))),s=[...n].map(m=>(0,h.basename)(m).toLowerCase()),r=m=>[m.includes("config/samples"),/simple|minimal|basic|hello/.test(m),s.some(i=>(0,h.basename)(m).
includes(i))],f=m=>r(m).reduce((i,c)=>2*i+ +!c,0),l=e.filter(m=>It.test(m)).flatMap(dt).sort((m,i)=>f(m)-f(i)||m.length-i.length).slice(0,Pt),u=[];for(let m of l){let i=await Tt(t,m),c=i.map(p=>a(p.get("apiVersion")?.text?.split("/")[0],p.get("kind")?.text));i.some(p=>p.get("spec")?.map?.size)&&c.filter(p=>n.delete(p)).length>0&&u.push(m)}return u}var T=t=>(0,$.existsSync)((0,h.join)(t,"Chart.yaml"));
function dt(t){return gt(t).flatMap(e=>e.isFile()&&/\.ya?ml$/.test(e.name)?(0,h.join)(t,e.name):[])}function gt(t){try{return(0,$.readdirSync)(t,{withFileTypes:!0})}catch{return[]}}async function Tt(t,e){try{let o=await z(t,e);return/\{\{|\$\{/.test(o)?[]:K(o,{locate:B(e)})}catch{return t.signal.throwIfAborted(),[]}}var Wt=12,Lt="controller";async function ht(t,e,o){let a=ft("."),n=[],s=[];for(let l of pt(a).slice(0,Wt))try{n.push(...await vt(t,e,o,l))}catch(u){if(t.signal.throwIfAborted(),!(u instanceof L))throw u;s.push({path:l,why:u.message})}let r=n.find(({errors:l})=>l.length===0)??n[0];if(!r)return s.length>0?{others:[],samples:[],unread:s,errors:[]}:void 0;let f=await ut(t,a,r.installation);return{chosen:r,
others:n.filter(l=>l!==r),samples:f,unread:s,errors:r.errors}}async function vt(t,e,o,a){let{sources:n}=await J(t,[a]),s=new Y(await Promise.all(n.map(l=>Q(t,l,[])))),r=await tt(t,e),f=[];for(let l of At(s,e)){let u=M(s,[l]),m=[];for(let i of o){let{requirements:c}=await b(()=>et({...r,sources:[],workloads:u},i)),g=await it(t,i,c);m.push(...g.flatMap(({faults:p=[]})=>p).filter(({severity:p})=>p===
"error"))}f.push({path:a,name:l,installation:s,errors:m})}return f.toSorted((l,u)=>Math.sign(l.errors.length)-Math.sign(u.errors.length)).slice(0,1)}function At(t,e){let o=X(e),a=[...o.map(s=>(0,k.basename)(s)),(0,k.basename)((0,k.resolve)("."))],n=M(t,[]).images.flatMap(({written:s,repository:r,need:f})=>{if(!r)return[];let l=(0,k.basename)(r),u=[o.includes(r),a.includes(l)||l===Lt,a.some(m=>m.length>
3&&r.includes(m)),/, container (manager|operator|controller)$/.test(f.by)||/operator$/.test(l)];return u.includes(!0)?{name:s.trim().replace(/@.*|:[^/]*$/g,""),rank:u.indexOf(!0)}:[]});return[...new Set(n.sort((s,r)=>s.rank-r.rank).map(({name:s})=>s))]}async function Oe(t,e){let{image:o,insecureRegistries:a}=t,n=new j(e),s=await _(e,o,{insecureRegistries:a,sink:n.sink}),r={executables:new Map,files:new Map},f=new Map,l=c=>{for(let{rule:g,path:p,message:d}of c)f.set(`${g} ${p}`,{rule:g,glob:E(p),message:E(d)})},u=Array.from(await n.unpack(s),([c,g])=>new q(c,g));for(let c of u){let g=await b(()=>jt(e,c));for(let p of["executables","files"])for(let{
path:d,problem:O}of g[p]){let W=`${d}\0${O===void 0}`,F=r[p].get(W)??{path:d,problem:O,platforms:[]};F.platforms=[...new Set([...F.platforms,I(c.image.platform)])],r[p].set(W,F)}l([...D(c).filter(kt),...await b(()=>wt(c,Dt))])}let m=await ht(e,t,u);l(m?.errors??[]);let i=c=>[...r[c].values()].sort((g,p)=>g.path<p.path?-1:1);return ct({image:o.text,platforms:[...new Set(s.platforms.map(({platform:c})=>I(
c)))],executables:i("executables"),files:i("files"),workloads:m,known:[...f.values()],config:s.platforms[0]?.config})}var Dt=(t,e,o)=>{let a=N(t.config);return[...U(t,e,o),...a?Z(a,e,o):[]]};async function jt(t,e){let o=new Map,a=(i,c)=>{let g=o.get(`${i} ${c}`);if(g)return g;let[p]=wt(e,A([{list:i,pattern:c,need:{by:"init"}}])),d={path:c,problem:p&&E(p.message)};return o.set(`${i} ${c}`,d),d},n=async(i,c,g)=>{
await t.checkpoint();let p=a(i,c),d=p.problem&&g?a(i,g):p;return d.problem?p:d},s=st(e),r=[],f=[];for(let[i,{owner:c}]of s.programs)c==="own"&&r.push(await n("executables",w(i),i));for(let i of mt(e.tree,s))f.push(await n("files",i,i.endsWith("/*")?yt.posix.dirname(i):void 0));let{entrypoint:l,cmd:u}=e.image.config,m=[...l,...u].some(Boolean)||[...r,...f].some(({problem:i})=>!i);return{executables:r,
files:m?f:[...f,await n("files","/etc/os-release","/")]}}function wt(t,e){let o=H(t.image.config,{runAs:void 0,provided:[],grantedCapabilities:[]});return e(t.image,o,t.tree).flatMap(a=>a.kind==="smoke"?[]:at(t,a).faults).filter(kt)}function kt({severity:t}){return t==="error"}export{Oe as starterRules};
