// The hands' meshes. Dragging rotates them. They are small enough to rasterise here, so no GPU is needed.

import { colourOf } from "../page.js";

const LONGEST = 560;
const LIGHT = [-0.42, -0.63, -0.65];

// Each vertex's brightness, from the rotated points.
function shadesOf(points, faces, outwards) {
  const normals = new Float32Array(points.length), shades = new Float32Array(points.length / 3);
  for (let face = 0; face < faces.length; face += 3) {
    const a = 3 * faces[face], b = 3 * faces[face + 1], c = 3 * faces[face + 2];
    for (let axis = 0; axis < 3; axis++) {
      const i = (axis + 1) % 3, j = (axis + 2) % 3;
      const area = (points[b + i] - points[a + i]) * (points[c + j] - points[a + j])
        - (points[b + j] - points[a + j]) * (points[c + i] - points[a + i]);
      normals[a + axis] += area;
      normals[b + axis] += area;
      normals[c + axis] += area;
    }
  }
  for (let vertex = 0; vertex < shades.length; vertex++) {
    const x = normals[3 * vertex], y = normals[3 * vertex + 1], z = normals[3 * vertex + 2];
    const scale = outwards / Math.sqrt(x * x + y * y + z * z + 1e-9);
    const light = Math.max(0, scale * (x * LIGHT[0] + y * LIGHT[1] + z * LIGHT[2])), rim = 1 - Math.abs(scale * z);
    shades[vertex] = 0.2 + 0.76 * light + 0.25 * rim * rim * rim;
  }
  return shades;
}

// `points` are x and y in pixels, and depth.
function rasterise({ data, width, height }, depths, points, faces, outwards, [red, green, blue]) {
  const shades = shadesOf(points, faces, outwards);
  for (let face = 0; face < faces.length; face += 3) {
    const a = faces[face], b = faces[face + 1], c = faces[face + 2];
    const ax = points[3 * a], ay = points[3 * a + 1], bx = points[3 * b], by = points[3 * b + 1];
    const cx = points[3 * c], cy = points[3 * c + 1], area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax);
    if (outwards * area >= 0) continue;
    const left = Math.max(0, Math.ceil(Math.min(ax, bx, cx))), right = Math.min(width - 1, Math.max(ax, bx, cx));
    const top = Math.max(0, Math.ceil(Math.min(ay, by, cy))), bottom = Math.min(height - 1, Math.max(ay, by, cy));
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const u = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area, v = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area;
        const w = 1 - u - v, pixel = y * width + x;
        if (u < -1e-5 || v < -1e-5 || w < -1e-5) continue;
        const depth = u * points[3 * a + 2] + v * points[3 * b + 2] + w * points[3 * c + 2];
        if (depth >= depths[pixel]) continue;
        const shade = u * shades[a] + v * shades[b] + w * shades[c];
        depths[pixel] = depth;
        data[4 * pixel] = red * shade;
        data[4 * pixel + 1] = green * shade;
        data[4 * pixel + 2] = blue * shade;
        data[4 * pixel + 3] = 255;
      }
    }
  }
}

// The middle of the box around the hands, and its longest side.
function boxOf(hands) {
  const low = [99, 99, 99], high = [-99, -99, -99];
  for (const { vertices } of hands) {
    for (let index = 0; index < vertices.length; index++) {
      low[index % 3] = Math.min(low[index % 3], vertices[index]);
      high[index % 3] = Math.max(high[index % 3], vertices[index]);
    }
  }
  return [...low.map((value, axis) => (value + high[axis]) / 2), Math.max(0.2, ...high.map((value, axis) => value - low[axis]))];
}

// Gives a function that draws hands.
export function meshView(canvas, faceList) {
  const context = canvas.getContext("2d"), faces = Uint16Array.from(faceList);
  let yaw = 0.45, pitch = 0.1, framing = null, image = null, depths = null;
  canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    yaw += event.movementX / 120;
    pitch = Math.min(Math.max(pitch + event.movementY / 120, -1.5), 1.5);
  };

  return function draw(hands, flipped) {
    const density = Math.min(devicePixelRatio, LONGEST / Math.max(canvas.clientWidth, canvas.clientHeight));
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.max(1, Math.round(side * density)));
    if (image?.width !== width || image?.height !== height) {
      Object.assign(canvas, { width, height });
      [image, depths] = [new ImageData(width, height), new Float32Array(width * height)];
    } else if (!hands.length && !framing) return;
    image.data.fill(0);
    depths.fill(Infinity);
    framing = hands.length ? boxOf(hands).map((value, index) => (framing ? 0.75 * framing[index] + 0.25 * value : value)) : null;
    const [sy, cy, sp, cp, side] = [Math.sin(yaw), Math.cos(yaw), Math.sin(pitch), Math.cos(pitch), flipped ? -1 : 1];
    for (const { vertices, id, side: hand } of hands) {
      const points = new Float32Array(vertices.length), zoom = (0.9 * Math.min(width, height)) / framing[3];
      for (let index = 0; index < points.length; index += 3) {
        const x = side * (vertices[index] - framing[0]), y = vertices[index + 1] - framing[1], z = vertices[index + 2] - framing[2];
        const away = sy * x + cy * z;
        points[index] = width / 2 + zoom * (cy * x - sy * z);
        points[index + 1] = height / 2 + zoom * (cp * y - sp * away);
        points[index + 2] = zoom * (sp * y + cp * away);
      }
      const colour = [1, 3, 5].map((start) => parseInt(colourOf(id).slice(start, start + 2), 16));
      rasterise(image, depths, points, faces, hand === "left" ? -side : side, colour);
    }
    context.putImageData(image, 0, 0);
  };
}
