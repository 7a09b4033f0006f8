// The reference server and the conformance suite listen on every interface. This keeps them on loopback.
// Passing a host to `listen` would not do: they read the port before its lookup has finished.
const { Server } = require("node:net");
const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
