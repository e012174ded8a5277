// The one connection to the server. Every request gets one reply, in order.

import { showNotice } from "./page.js";

const [RETRY_MILLISECONDS, CLOSED_BY_SERVER] = [700, 1008];
const encoder = new TextEncoder();
const decoder = new TextDecoder();

export class Disconnected extends Error {}

function setOnline(online) {
  for (const control of document.querySelectorAll(".needs-server")) control.inert = !online;
}

// Gives a function that asks the server. `onOpen` runs at each connection, the first one too.
export function connect(onOpen, onClose = () => {}) {
  const waiting = [];
  let socket = null, online = false;

  function open() {
    socket = Object.assign(new WebSocket(`ws://${location.host}/link`), { binaryType: "arraybuffer", onmessage, onclose });
    socket.onopen = () => {
      setOnline((online = true));
      showNotice(null);
      onOpen();
    };
  }

  function onclose({ code, reason }) {
    for (const { reject } of waiting.splice(0)) reject(new Disconnected());
    if (code !== CLOSED_BY_SERVER) retry();
    if (!online) return;
    setOnline((online = false));
    onClose();
    if (code === CLOSED_BY_SERVER) showNotice("Disconnected", reason, { "Use it here": open });
    else showNotice("handspan has stopped", "Your work is saved. Start it again in the terminal, and this page will carry on.");
  }

  // A tab in the background waits, so that it does not displace the one that a restart opens.
  function retry() {
    setTimeout(() => (document.hidden ? retry() : open()), RETRY_MILLISECONDS);
  }

  function onmessage({ data }) {
    const end = 4 + new DataView(data).getUint32(0, true);
    const reply = JSON.parse(decoder.decode(new Uint8Array(data, 4, end - 4)));
    const { resolve, reject } = waiting.shift();
    if (reply.error) reject(new Error(reply.error));
    else resolve({ ...reply, payload: data.slice(end) });
  }

  setOnline(false);
  open();
  return async function ask(request, payload = new Uint8Array()) {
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
