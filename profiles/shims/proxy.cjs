// Node ignores proxy variables. Loaded by NODE_OPTIONS, this leads fetch, http and https through the job's proxy.
"use strict";
const http = require("http"), https = require("https"), net = require("net"), tls = require("tls");

function isDirect(host) {
  const exempt = (process.env.no_proxy ?? process.env.NO_PROXY ?? "").split(/[ ,]+/);
  const own = net.isIPv4(host) && host.startsWith("127.") && exempt.includes("127.0.0.0/8");
  return !process.env.HTTPS_PROXY || own || exempt.includes(host.toLowerCase());
}

function tunnel(host, port, done) {
  const proxy = new URL(process.env.HTTPS_PROXY);
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const pass = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  http.request({
    method: "CONNECT",
    path: target,
    headers: { host: target, "proxy-authorization": `Basic ${pass}` },
    createConnection: () => net.connect(Number(proxy.port), proxy.hostname),
  }).once("error", done).once("connect", (reply, socket) => {
    if (reply.statusCode === 200)
      return done(null, socket);
    socket.destroy();
    done(new Error(`the proxy answered ${reply.statusCode} for ${target}: ${reply.statusMessage}`));
  }).end();
}

function leadAgents(Agent) {
  const direct = Agent.prototype.createConnection;
  Agent.prototype.createConnection = function (options, done, ...more) {
    if (typeof done !== "function" || options.socketPath || options.socket || isDirect(options.host ?? "localhost"))
      return direct.call(this, options, done, ...more);
    tunnel(options.host, options.port, (error, socket) => {
      if (error || Agent === http.Agent)
        return done(error, socket);
      try {
        socket = direct.call(this, { ...options, socket });
      } catch (failure) {
        socket.destroy();
        return done(failure);
      }
      done(null, socket);
    });
  };
}

function connectForFetch({ hostname, protocol, port, servername }, done) {
  const host = hostname.replace(/^\[|\]$/g, ""), secure = protocol === "https:";
  const ready = (socket, event, next) => socket.once("error", done).once(event, () => {
    socket.off("error", done);
    next(null, socket);
  });
  const connected = (error, socket) => {
    if (error || !secure)
      return done(error, socket);
    servername ||= net.isIP(host) ? undefined : host;
    ready(tls.connect({ socket, host, servername, ALPNProtocols: ["http/1.1"] }), "secureConnect", done);
  };
  port = Number(port) || (secure ? 443 : 80);
  if (isDirect(host))
    ready(net.connect(port, host), "connect", connected);
  else
    tunnel(host, port, connected);
}

// The library behind fetch is slow to load, so this waits for the first call. A program's own proxy agent stays.
function leadFetch(fetch) {
  let led = false;
  globalThis.fetch = function (...args) {
    if (!led) {
      led = true;
      new Headers();
      for (const key of [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`)))
        if (/^_?Agent$/.test(globalThis[key]?.constructor.name))
          globalThis[key] = new globalThis[key].constructor({ connect: connectForFetch });
    }
    return fetch.apply(this, args);
  };
}

leadAgents(http.Agent);
leadAgents(https.Agent);
if (globalThis.fetch)
  leadFetch(globalThis.fetch);
