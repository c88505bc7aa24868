import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{a as u,d as w,e as y,f as d,g as $,h as P,i as C,j as S}from"./chunk-QI5P2KAM.js";import"./chunk-4LVHVEX3.js";import{e as k}from"./chunk-UTUDILW2.js";import"./chunk-LZPNSQAY.js";import"./chunk-OUKSEI7P.js";import"./chunk-KZGWLKDZ.js";import"./chunk-4CTWBU5V.js";import"./chunk-W6GRWPKL.js";import"./chunk-QVXTIHDV.js";import"./chunk-CU6R6AAP.js";
import"./chunk-P3NIBHYF.js";import"./chunk-CG3X4HLM.js";import"./chunk-OWJPR6XC.js";import"./chunk-2J7U2HJ2.js";import"./chunk-BNNE5JWL.js";import"./chunk-LEOZZI6L.js";import{c as l}from"./chunk-JNDSQOQH.js";import"./chunk-JPTPRHDJ.js";import"./chunk-YB2ZFKYR.js";import"./chunk-6L36CQNU.js";import"./chunk-FFRU7SDH.js";import"./chunk-XF7A4GKZ.js";
import"./chunk-3IJMW6UR.js";import"./chunk-Z4KZRTZW.js";function f(t){return/^[\w/][\w./+-]*$/.test(t)&&t.includes("/")?t:w(t).trim()}var h=t=>`[${t.map(f).join(", ")}]`;function I(t,a,m,n){let o=m.map(({path:e,platforms:i,problem:s})=>{let r=a.every(c=>i.includes(c))?f(e):`{ path: ${f(e)}, platforms: ${h(i)} }`;return s?`  # ${u(s)}
  # - ${r}`:`  - ${r}`});return`# imagegate rules, started from ${u(t)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1

# Programs that must be able to start. These are the ones that the image's own build added.
# ENTRYPOINT, CMD, HEALTHCHECK and USER are checked in any case.
executables:
${o.join(`
`)||"  # - /usr/local/bin/notify.sh"}

# Platforms that must be present.
platforms: ${h(a)}

# Files that the programs read.
# files:
#   - /etc/ssl/certs/ca-certificates.crt

# What must never ship.
# absent:
#   - /**/.git

# image-config:
#   entrypoint: ${h(n?.entrypoint??[])}
#   user: ${f(n?.user??"")}

# A real run, for what no static check can see. It needs Docker or Podman's socket.
# smoke-tests:
#   - name: shows its help
#     args: [--help]
`}async function F({image:t,insecureRegistries:a},m){let n=new C(m),o=await S(m,t,{insecureRegistries:a,sink:n.sink}),e=new Map;for(let[r,c]of await n.unpack(o)){let b=new y(r,c),j=k(r.config,{runAs:void 0,provided:[],grantedCapabilities:[]});for(let p of v(b)){let E=P(b,{kind:"executable",name:p,need:{by:"init"},pattern:p,container:j}),g=e.get(p)??{path:p,platforms:[],problem:void 0};g.platforms.push(
l(r.platform)),g.problem??=E.find(({severity:O})=>O==="error")?.message,e.set(p,g)}}let i=[...new Set(o.platforms.map(({platform:r})=>l(r)))],s=[...e.values()].sort((r,c)=>r.path<c.path?-1:1);return I(t.text,i,s,o.platforms[0]?.config)}function v({bare:t,tree:a,image:m}){let n=[...$(t).keys()],o=n.filter(e=>{let i=t.lookup(e,{follow:!1}),s=i.status==="found"?a.layerOf(i.node):-1,r=s>0&&/^(COPY|ADD) /.
test(a.layers[s]?.step??"")&&/\/s?bin\/[^/]+$/.test(e);return s>=m.config.baseLayers&&(!d(e)||r&&!e.includes("node_modules"))});return o.length>0?o:n.filter(e=>!d(e))}export{F as starterRules};
