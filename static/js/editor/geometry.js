// Points are [x, y] and boxes [x, y, width, height], in the photo's pixels. The server checks and stores; this is
// only for drawing a face before its answer has come.

export const add = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const midway = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
export const distance = (a, b) => Math.hypot(...minus(a, b));
export const centreOf = ([x, y, width, height]) => [x + width / 2, y + height / 2];
export const clamp = (point, size) => point.map((value, axis) => Math.max(0, Math.min(value, size[axis])));

export function boxBetween(a, b) {
  return [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1])];
}

/** The eyes in the order that has the nose below them. */
export function upright([first, second, nose]) {
  const [across, toNose] = [minus(second, first), minus(nose, first)];
  return across[0] * toNose[1] - across[1] * toNose[0] >= 0 ? [first, second, nose] : [second, first, nose];
}

/** The box around a face whose width, height and height above the eyes are given in outer-eye distances. */
export function boxAround([first, second], [width, height, aboveEyes]) {
  const [dx, dy] = minus(second, first);
  const drop = height / 2 - aboveEyes;
  const [x, y] = add(midway(first, second), [-dy * drop, dx * drop]);
  const size = [Math.hypot(dx * width, dy * height), Math.hypot(dy * width, dx * height)];
  return [x - size[0] / 2, y - size[1] / 2, ...size];
}

/** The box with some of its sides moved. `sides` has for each axis -1 (the first side), 1 (the last) or 0. */
export function stretched([x, y, width, height], sides, step) {
  const moved = (corner, side) => corner.map((value, axis) => value + (sides[axis] === side ? step[axis] : 0));
  return boxBetween(moved([x, y], -1), moved([x + width, y + height], 1));
}
