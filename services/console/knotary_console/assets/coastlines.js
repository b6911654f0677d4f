// The land, as outlines in degrees. The file is TopoJSON: see coastlines/NOTICE.

// Each outline has an SVG `path`, with longitude for x and latitude for y, and its `bounds`: west, south, east, north.
export async function loadLand() {
  const { arcs, objects, transform } = await (await fetch("/assets/coastlines/land-50m.json")).json();
  const lines = arcs.map((steps) => decoded(steps, transform));
  // A negative number stands for an arc that is followed backwards.
  const ringOf = (numbers) => unbroken(numbers.flatMap((n) => (n < 0 ? lines[~n].toReversed() : lines[n])));
  return objects.land.geometries.flatMap((land) => land.arcs).flatMap((polygon) => outlines(polygon.map(ringOf)));
}

function decoded(steps, { scale, translate }) {
  let x = 0, y = 0;
  return steps.map(([dx, dy]) => [(x += dx) * scale[0] + translate[0], (y += dy) * scale[1] + translate[1]]);
}

// A ring that crosses the date line goes on past 180°, so that no line jumps across the map.
function unbroken(ring) {
  let last = ring[0][0];
  const points = ring.map(([lon, lat]) => [(last = lon + 360 * Math.round((last - lon) / 360)), lat]);
  const roundThePole = Math.abs(last - ring[0][0]) > 180;
  return roundThePole ? [...points, [last, -90], [ring[0][0], -90]] : points;
}

// A polygon's outline, and another a whole turn away if it reaches over the date line.
function outlines(rings) {
  const points = rings.flat(), ends = (axis, pick) => points.reduce((end, point) => pick(end, point[axis]), points[0][axis]);
  const [west, south, east, north] = [ends(0, Math.min), ends(1, Math.min), ends(0, Math.max), ends(1, Math.max)];
  return [-360, 0, 360]
    .filter((turn) => west + turn < 180 && east + turn > -180)
    .map((turn) => ({
      bounds: [west + turn, south, east + turn, north],
      path: rings.map((ring) => `M${ring.map(([lon, lat]) => [(lon + turn).toFixed(3), lat.toFixed(3)]).join("L")}Z`).join(""),
    }));
}
