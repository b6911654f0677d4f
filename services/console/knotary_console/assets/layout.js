// Places nodes so that their distance on the page follows their distance in the graph (stress majorization), then
// pushes apart those that overlap. The same input always gives the same picture.
const ROUNDS = 120;
const MOST_FILLED = 0.6;
export const GOLDEN_ANGLE = 2.399963;

// `sizes` is a [width, height] for each node, `links` are [from, to, length, width of the label], and `known` has earlier places.
// `aspect` is the width of the page over its height. If the nodes can lie within `room`, a [width, height], they do.
export function layOut(sizes, links, known, aspect, room) {
  const distances = shortestDistances(sizes.length, links);
  const places = sizes.map((_, n) => {
    const neighbour = links.find(([a, b]) => (a === n && known[b]) || (b === n && known[a]));
    const [x, y] = known[n] ?? (neighbour ? known[neighbour[0] + neighbour[1] - n] : [0, 0]);
    const radius = known[n] ? 0 : 40 * Math.sqrt(n + 1);
    return [x + radius * Math.cos(n * GOLDEN_ANGLE), y + radius * Math.sin(n * GOLDEN_ANGLE)];
  });
  for (let round = 0; round < ROUNDS; round++) relax(places, distances);
  if (!known.some(Boolean)) layFlat(places);
  fill(places, aspect);
  const labels = sizes.map(() => []);
  for (const [a, b, , width] of links) labels[a][b] = labels[b][a] = Math.max(labels[a][b] ?? 0, width);
  for (let round = 0; round < ROUNDS && separate(places, sizes, labels); round++);
  if (room) squeeze(places, sizes, labels, room);
  return places;
}

// Draws the nodes together until they fit the room. The space for labels is given up only if it must be.
function squeeze(places, sizes, labels, room) {
  const area = sizes.reduce((sum, [width, height]) => sum + width * height, 0);
  if (area > MOST_FILLED * room[0] * room[1]) return;
  const noLabels = sizes.map(() => []);
  for (let round = 0; round < 2 * ROUNDS; round++) {
    for (const axis of [0, 1]) {
      const ends = (sign) => places.map((place, n) => place[axis] + (sign * sizes[n][axis]) / 2);
      const part = Math.min(1, room[axis] / (Math.max(...ends(1)) - Math.min(...ends(-1))));
      for (const place of places) place[axis] *= part;
    }
    if (!separate(places, sizes, round < ROUNDS ? labels : noLabels)) return;
  }
  for (let round = 0; round < ROUNDS && separate(places, sizes, noLabels); round++);
}

function shortestDistances(count, links) {
  const rows = Array.from({ length: count }, () => new Float64Array(count).fill(Infinity));
  for (const [a, b, length] of links) rows[a][b] = rows[b][a] = Math.min(rows[a][b], length);
  rows.forEach((via, k) => {
    for (const row of rows) {
      if (row[k] < Infinity) for (let n = 0; n < count; n++) row[n] = Math.min(row[n], row[k] + via[n]);
    }
  });
  const apart = 70 * Math.sqrt(count) + 60;
  return rows.map((row) => row.map((distance) => (distance < Infinity ? distance : apart)));
}

function relax(places, distances) {
  places.forEach((place, a) => {
    let x = 0, y = 0, weights = 0;
    for (let b = 0; b < places.length; b++) {
      if (a === b) continue;
      const other = places[b], wanted = distances[a][b], weight = 1 / (wanted * wanted);
      const dx = place[0] - other[0], dy = place[1] - other[1];
      const scale = wanted / (Math.sqrt(dx * dx + dy * dy) || 1);
      x += weight * (other[0] + dx * scale);
      y += weight * (other[1] + dy * scale);
      weights += weight;
    }
    if (weights) places[a] = [x / weights, y / weights];
  });
}

// Turns the picture until its longest side runs across the page.
function layFlat(places) {
  const mean = (of) => places.reduce((sum, place) => sum + of(place), 0) / places.length;
  const cx = mean(([x]) => x), cy = mean(([, y]) => y);
  const turn = Math.atan2(2 * mean(([x, y]) => (x - cx) * (y - cy)), mean(([x, y]) => (x - cx) ** 2 - (y - cy) ** 2)) / 2;
  const cos = Math.cos(turn), sin = Math.sin(turn);
  places.forEach(([x, y], n) => (places[n] = [x * cos + y * sin, y * cos - x * sin]));
}

// Stretches the picture, within reason, towards the shape of the page.
function fill(places, aspect) {
  const span = (axis) => Math.max(...places.map((p) => p[axis])) - Math.min(...places.map((p) => p[axis])) + 100;
  const wider = (aspect * span(1)) / span(0);
  for (const place of places) place[wider > 1 ? 0 : 1] *= Math.min(Math.max(wider, 1 / wider), 1.35);
}

function separate(places, sizes, labels) {
  let moved = false;
  for (let a = 0; a < places.length; a++) {
    for (let b = 0; b < a; b++) {
      const between = labels[a][b] ? [labels[a][b], 24] : [0, 0];
      const overlap = (axis) =>
        (sizes[a][axis] + sizes[b][axis]) / 2 + between[axis] - Math.abs(places[a][axis] - places[b][axis]);
      if (overlap(0) <= 0 || overlap(1) <= 0) continue;
      const axis = overlap(0) < overlap(1) ? 0 : 1;
      const push = (overlap(axis) / 2 + 1) * (places[a][axis] < places[b][axis] ? -1 : 1);
      places[a][axis] += push;
      places[b][axis] -= push;
      moved = true;
    }
  }
  return moved;
}
