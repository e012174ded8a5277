// The hands' meshes in WebGL. Dragging turns them.

import { colourOf, fitToScreen } from "./page.js";

const VERTEX = `
attribute vec3 place, normal;
uniform mat3 turn;
uniform vec3 centre;
uniform vec2 zoom;
varying vec3 facing;
void main() {
  vec3 seen = turn * (place - centre);
  facing = turn * normal;
  gl_Position = vec4(seen.xy * zoom, seen.z, 1.0 + 1.2 * seen.z);
}`;
const FRAGMENT = `
precision mediump float;
uniform vec3 colour;
varying vec3 facing;
void main() {
  vec3 normal = normalize(facing);
  float light = max(dot(normal, normalize(vec3(-0.4, -0.6, -0.7))), 0.0);
  float rim = pow(1.0 - abs(normal.z), 3.0);
  gl_FragColor = vec4(colour * (0.2 + 0.72 * light) + 0.16 * pow(light, 24.0) + 0.22 * rim, 1.0);
}`;

function normalsOf(points, faces, outwards) {
  const normals = new Float32Array(points.length);
  for (let face = 0; face < faces.length; face += 3) {
    const a = 3 * faces[face], b = 3 * faces[face + 1], c = 3 * faces[face + 2];
    for (let axis = 0; axis < 3; axis++) {
      const i = (axis + 1) % 3, j = (axis + 2) % 3;
      const area = (points[b + i] - points[a + i]) * (points[c + j] - points[a + j])
        - (points[b + j] - points[a + j]) * (points[c + i] - points[a + i]);
      // Scaled up, because square metres this small are zero to a GPU's medium precision.
      const scaled = 1e4 * outwards * area;
      normals[a + axis] += scaled;
      normals[b + axis] += scaled;
      normals[c + axis] += scaled;
    }
  }
  return normals;
}

// Gives a function that draws hands, or null if the browser has no WebGL.
export function meshView(canvas, faceList) {
  const gl = canvas.getContext("webgl");
  if (!gl) return null;
  const program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  const faces = new Uint16Array(faceList);
  gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, faces, gl.STATIC_DRAW);
  const [setPlaces, setNormals] = ["place", "normal"].map((name) => {
    const buffer = gl.createBuffer(), slot = gl.getAttribLocation(program, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.enableVertexAttribArray(slot);
    gl.vertexAttribPointer(slot, 3, gl.FLOAT, false, 0, 0);
    return (values) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STREAM_DRAW);
    };
  });
  const at = Object.fromEntries(["turn", "centre", "zoom", "colour"].map((name) => [name, gl.getUniformLocation(program, name)]));

  let yaw = 0.45, pitch = 0.1, framing = null;
  canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    yaw += event.movementX / 120;
    pitch = Math.min(Math.max(pitch + event.movementY / 120, -1.5), 1.5);
  };

  return function draw(hands, flipped) {
    const [width, height] = fitToScreen(canvas);
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    if (!hands.length) return void (framing = null);
    const low = [9, 9, 9], high = [-9, -9, -9];
    for (const { vertices } of hands) {
      vertices.forEach((value, index) => {
        low[index % 3] = Math.min(low[index % 3], value);
        high[index % 3] = Math.max(high[index % 3], value);
      });
    }
    const span = Math.max(0.2, ...high.map((value, axis) => value - low[axis]));
    const wanted = [...low.map((value, axis) => (value + high[axis]) / 2), span];
    framing = wanted.map((value, index) => (framing ? framing[index] + 0.25 * (value - framing[index]) : value));
    const [sy, cy, sp, cp, side] = [Math.sin(yaw), Math.cos(yaw), Math.sin(pitch), Math.cos(pitch), flipped ? -1 : 1];
    const zoom = (1.7 * Math.min(width, height)) / framing[3];
    gl.uniformMatrix3fv(at.turn, false, [side * cy, -side * sy * sp, side * sy * cp, 0, cp, sp, -sy, -cy * sp, cy * cp]);
    gl.uniform3fv(at.centre, framing.slice(0, 3));
    gl.uniform2f(at.zoom, zoom / width, -zoom / height);
    for (const hand of hands) {
      gl.uniform3fv(at.colour, [1, 3, 5].map((start) => parseInt(colourOf(hand.id).slice(start, start + 2), 16) / 255));
      setPlaces(hand.vertices);
      setNormals(normalsOf(hand.vertices, faces, hand.side === "left" ? -1 : 1));
      gl.drawElements(gl.TRIANGLES, faces.length, gl.UNSIGNED_SHORT, 0);
    }
  };
}
