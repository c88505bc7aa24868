import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);
import{Ka as d,La as $,M as u,N as b,Qa as P,fa as y,nb as C,oa as k,sb as S,t as l}from"./chunk-3XJNWOJE.js";import"./chunk-Z4KZRTZW.js";function f(t){return/^[\w/][\w./+-]*$/.test(t)&&t.includes("/")?t:b(t).trim()}var h=t=>`[${t.map(f).join(", ")}]`;function I(t,a,m,o){let n=m.map(({path:e,platforms:i,problem:s})=>{let r=a.every(c=>i.includes(c))?f(e):`{ path: ${f(e)}, platforms: ${h(i)} }`;return s?`  # ${u(s)}
  # - ${r}`:`  - ${r}`});return`# imagegate rules, started from ${u(t)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1

# Programs that must be able to start. These are the ones that the image's own build added.
# ENTRYPOINT, CMD, HEALTHCHECK and USER are checked in any case.
executables:
${n.join(`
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
#   entrypoint: ${h(o?.entrypoint??[])}
#   user: ${f(o?.user??"")}

# A real run, for what no static check can see. It needs Docker or Podman's socket.
# smoke-tests:
#   - name: shows its help
#     args: [--help]
`}async function F({image:t,insecureRegistries:a},m){let o=new C(m),n=await S(m,t,{insecureRegistries:a,sink:o.sink}),e=new Map;for(let[r,c]of await o.unpack(n)){let w=new y(r,c),j=k(r.config,{runAs:void 0,provided:[],grantedCapabilities:[]});for(let p of O(w)){let x=await P(w,{kind:"executable",name:p,need:{by:"init"},pattern:p,container:j}),g=e.get(p)??{path:p,platforms:[],problem:void 0};g.platforms.
push(l(r.platform)),g.problem??=x.find(({severity:E})=>E==="error")?.message,e.set(p,g)}}let i=[...new Set(n.platforms.map(({platform:r})=>l(r)))],s=[...e.values()].sort((r,c)=>r.path<c.path?-1:1);return I(t.text,i,s,n.platforms[0]?.config)}function O({bare:t,tree:a,image:m}){let o=[...$(t).keys()],n=o.filter(e=>{let i=t.lookup(e,{follow:!1}),s=i.status==="found"?a.layerOf(i.node):-1,r=s>0&&/^(COPY|ADD) /.
test(a.layers[s]?.step??"")&&/\/s?bin\/[^/]+$/.test(e);return s>=m.config.baseLayers&&(!d(e)||r&&!e.includes("node_modules"))});return n.length>0?n:o.filter(e=>!d(e))}export{F as starterRules};
