// Where frames come from. Each source has a name, `start`, `stop`, and `next`, which gives a frame and its results.
// One frame is on its way at a time, so lag never builds up.

import { element, pause, showNotice } from "../page.js";

const [LONGEST_SENT, CHUNK_BYTES] = [640, 2 ** 20];
// Seconds: the longest gap in a video that is waited out, and the least between messages, which the server limits.
const [LONGEST_WAIT, SHORTEST_WAIT] = [2, 0.005];

export function cameraSource(ask, onEnded) {
  const video = element("video", { muted: true, playsInline: true }), grabbed = element("canvas");
  const grabber = grabbed.getContext("2d", { willReadFrequently: true });
  const stop = () => video.srcObject?.getTracks().forEach((track) => track.stop());

  async function start(isCurrent) {
    showNotice("Waiting for the camera", "Your browser may ask you to allow it. The images stay on this computer.");
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480, facingMode: "user" } });
    if (!isCurrent()) return stop();
    video.srcObject.getVideoTracks()[0].onended = onEnded;
    await video.play();
    if (isCurrent()) await ask({ type: "play", source: "camera" });
  }

  async function next(isCurrent) {
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    if (!isCurrent()) return null;
    const began = performance.now(), zoom = Math.min(1, LONGEST_SENT / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.max(1, Math.round(side * zoom)));
    if (grabbed.width !== width || grabbed.height !== height) Object.assign(grabbed, { width, height });
    grabber.drawImage(video, 0, 0, width, height);
    // toBlob waits for an idle moment, and raw pixels take longer to cross the socket than these do to compress.
    const text = atob(grabbed.toDataURL("image/jpeg", 0.9).split(",")[1]), jpeg = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) jpeg[index] = text.charCodeAt(index);
    const reply = await ask({ type: "image", time: began / 1000 }, jpeg);
    return { ...reply, image: grabbed, lag: performance.now() - began };
  }

  return { name: "The camera", isCamera: true, start, stop, next };
}

// The server decodes every video, since it knows more formats than a browser. Without `file`, it is the command's own.
export function videoSource(ask, name, file) {
  let shown = { at: 0, time: Infinity };

  async function start(isCurrent) {
    if (file) await ask({ type: "upload", name, size: file.size });
    for (let sent = 0; sent < file?.size && isCurrent(); sent += CHUNK_BYTES) {
      showNotice(`Opening ${name}`, `${Math.round((100 * sent) / file.size)}%. It stays on this computer.`);
      const bytes = new Uint8Array(await file.slice(sent, sent + CHUNK_BYTES).arrayBuffer());
      if (isCurrent()) await Promise.all([ask({ type: "chunk" }, bytes), pause(SHORTEST_WAIT)]);
    }
    if (isCurrent()) await ask({ type: "play", source: file ? "uploaded" : "given" });
  }

  // A frame that is late delays the rest, so a slow machine plays slowly and misses nothing.
  async function next() {
    const reply = await ask({ type: "next" });
    const began = performance.now(), jpeg = reply.payload.slice(reply.hands.reduce((sum, hand) => sum + hand.bytes, 0));
    const image = jpeg.byteLength ? await createImageBitmap(new Blob([jpeg])) : null;
    const now = performance.now(), step = Math.min(Math.max(reply.time - shown.time, SHORTEST_WAIT), LONGEST_WAIT);
    shown = { at: Math.max(now, shown.at + 1000 * step), time: reply.time };
    if (shown.at > now) await pause((shown.at - now) / 1000);
    return { ...reply, image, lag: reply.working + now - began };
  }

  return { name, isGiven: !file, start, stop() {}, next };
}
