// The one connection to the server. Every request gets one reply, in order.

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const STOPPED = "handspan has stopped. Start it again in the terminal, and open the address that it prints.";

export class Disconnected extends Error {}

export function connect(onClose) {
  const socket = new WebSocket(`ws://${location.host}/link`);
  const waiting = [];
  const opened = new Promise((resolve) => (socket.onopen = resolve));
  socket.binaryType = "arraybuffer";
  socket.onclose = (event) => {
    onClose(event.code === 1008 ? event.reason : STOPPED);
    for (const { reject } of waiting.splice(0)) reject(new Disconnected());
  };
  socket.onmessage = ({ data }) => {
    const end = 4 + new DataView(data).getUint32(0, true);
    const reply = JSON.parse(decoder.decode(new Uint8Array(data, 4, end - 4)));
    const { resolve, reject } = waiting.shift();
    if (reply.error) reject(new Error(reply.error));
    else resolve({ ...reply, payload: data.slice(end) });
  };

  return async function ask(request, payload = new Uint8Array()) {
    await opened;
    if (socket.readyState !== WebSocket.OPEN) throw new Disconnected();
    const text = encoder.encode(JSON.stringify(request));
    const message = new Uint8Array(4 + text.length + payload.length);
    new DataView(message.buffer).setUint32(0, text.length, true);
    message.set(text, 4);
    message.set(payload, 4 + text.length);
    socket.send(message);
    return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
  };
}
