// An HTTPS proxy that answers for every host itself, by handing the plain request to a server on loopback.
// Arguments: the key, the certificate, and that server's port. It prints its own port.
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const tls = require("node:tls");

const [key, cert, port] = process.argv.slice(2);
const identity = { isServer: true, key: fs.readFileSync(key), cert: fs.readFileSync(cert) };

const proxy = http.createServer((_request, response) => response.writeHead(404).end());
proxy.on("connect", (_request, socket) => {
  socket.write("HTTP/1.1 200 Connection established\r\n\r\n");
  const ends = [new tls.TLSSocket(socket, identity), net.connect(Number(port), "127.0.0.1")];
  ends[0].pipe(ends[1]).pipe(ends[0]);
  for (const end of [socket, ...ends]) {
    end.on("error", () => ends.forEach((one) => one.destroy()));
  }
});
proxy.listen(0, "127.0.0.1", () => console.log(proxy.address().port));
