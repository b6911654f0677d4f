// Located nodes, over coastlines and a grid of degrees. East and west shrink with the latitude, so near distances are true.
import { loadLand } from "/assets/coastlines.js";
import { GOLDEN_ANGLE } from "/assets/layout.js";
import { around, framed, overlap, pickable, shortened, viewport } from "/assets/viewport.js";

const METRES_PER_DEGREE = 111195;
// In pixels to a degree.
const CLOSEST_COASTS = 900;
const MOST_IN_A_COLUMN = 6;

// Where the nth of several dots at one point goes: in a column, which leaves room for labels, or else in a spiral.
function fannedOut(n, count) {
  if (count <= MOST_IN_A_COLUMN) return [count > 1 ? 14 : 0, 20 * (n - (count - 1) / 2)];
  return [Math.cos, Math.sin].map((side) => 9 * Math.sqrt(n) * side(n * GOLDEN_ANGLE));
}

// The round number that is next above a size.
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= size * 0.999);
}

function degreesBetween(least, most, step, hemispheres) {
  const first = Math.ceil(least / step), digits = Math.min(20, Math.max(0, -Math.floor(Math.log10(step))));
  return Array.from({ length: Math.max(0, Math.floor(most / step) - first + 1) }, (_, n) => {
    const at = (first + n) * step;
    return { at, label: `${Math.abs(at).toFixed(digits)}°${at ? hemispheres[+(at < 0)] : ""}` };
  });
}

export default {
  mixins: [viewport],
  template: framed(`
    <g v-if="nodes.length" class="land" :transform="'matrix(' + [scale * narrowing, 0, 0, -scale, x, y] + ')'">
      <path v-for="coast in coasts" :key="coast.bounds.join()" :d="coast.path" />
    </g>
    <g v-if="nodes.length && width" class="grid">
      <g v-for="line in meridians" :transform="'translate(' + across(line.at) + ' 0)'">
        <line :y2="height" /><text x="5" y="14">{{ line.label }}</text>
      </g>
      <g v-for="line in parallels" :transform="'translate(0 ' + down(line.at) + ')'">
        <line :x2="width" /><text x="5" y="-5">{{ line.label }}</text>
      </g>
      <g class="ruler" :transform="'translate(' + (width - 64) + ' ' + (height - 18) + ')'">
        <path :d="'M0 -5v5h' + -ruler.pixels + 'v-5'" /><text x="-4" y="-7">{{ ruler.label }}</text>
      </g>
    </g>
    <g v-for="node in inOrder" :key="node.id" ${pickable} :transform="'translate(' + spotOf(node, x, y) + ')'">
      <title>{{ node.label }} · {{ node.detail }} · {{ node.lat }}, {{ node.lon }}</title>
      <path class="tether" :d="'M0 0L' + shifts.get(node).map((shift) => -shift)" />
      <circle class="ring" r="9" /><circle class="mark" r="6" />
      <text v-if="labelled.has(node)" class="tag beside" x="13" y="4">{{ shortened(node.label) }}</text>
    </g>`),
  data: () => ({ margin: 110, land: [] }),
  computed: {
    outline() {
      return JSON.stringify(this.nodes.map((node) => node.id));
    },
    narrowing() {
      const latitudes = this.nodes.map((node) => node.lat);
      return Math.max(0.1, Math.cos(((Math.min(...latitudes) + Math.max(...latitudes)) * Math.PI) / 360));
    },
    extent() {
      const xs = this.nodes.map((node) => node.lon * this.narrowing), ys = this.nodes.map((node) => -node.lat);
      return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
    },
    // A lone point is shown with the country around it.
    closest() {
      const [left, top, right, bottom] = this.extent;
      return left === right && top === bottom ? 100 : 20000;
    },
    meridians() {
      const perDegree = this.scale * this.narrowing;
      const west = Math.max(-180, -this.x / perDegree), east = Math.min(180, (this.width - this.x) / perDegree);
      return degreesBetween(west, east, roundStep(80 / perDegree), "EW");
    },
    parallels() {
      const south = Math.max(-90, (this.y - this.height) / this.scale), north = Math.min(90, this.y / this.scale);
      return degreesBetween(south, north, roundStep(80 / this.scale), "NS");
    },
    ruler() {
      const metres = roundStep((60 / this.scale) * METRES_PER_DEGREE);
      const label = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
      return { label, pixels: (metres / METRES_PER_DEGREE) * this.scale };
    },
    // The outlines that are in sight. They are good to a few kilometres, so closer up they would mislead.
    coasts() {
      const perDegree = this.scale * this.narrowing;
      const sight = [-this.x / perDegree, (this.y - this.height) / this.scale, (this.width - this.x) / perDegree, this.y / this.scale];
      return this.scale > CLOSEST_COASTS ? [] : this.land.filter(({ bounds }) => overlap(bounds, sight));
    },
    // How far each dot is drawn from its place, in pixels. Those at one point fan out, so that each can be seen and picked.
    shifts() {
      const atOnePoint = Map.groupBy(this.nodes, (node) => `${node.lat} ${node.lon}`).values();
      return new Map([...atOnePoint].flatMap((nodes) => nodes.map((node, n) => [node, fannedOut(n, nodes.length)])));
    },
    // The selected node, and those that no other dot covers and whose labels have room at this zoom.
    labelled() {
      const spots = this.nodes.map((node) => this.spotOf(node, 0, 0)), dots = spots.map((spot) => around(spot, 12, 12));
      const chosen = (n) => this.selected.includes(this.nodes[n].id), taken = [], labelled = new Set();
      for (const n of [...spots.keys()].sort((a, b) => chosen(b) - chosen(a))) {
        const [x, y] = spots[n], box = [x - 2, y - 7, x + 14 + 7 * shortened(this.nodes[n].label).length, y + 7];
        const inTheWay = [...taken, ...dots.toSpliced(n, 1)];
        if (!chosen(n) && inTheWay.some((other) => overlap(box, other))) continue;
        taken.push(box);
        labelled.add(this.nodes[n]);
      }
      return labelled;
    },
    // The selected node is drawn last, so that it is the one under its label.
    inOrder() {
      return this.nodes.toSorted((a, b) => this.selected.includes(a.id) - this.selected.includes(b.id));
    },
  },
  watch: {
    async outline() {
      this.fit();
      if (!this.land.length) this.land = Object.freeze(await loadLand());
    },
  },
  methods: {
    shortened,
    resized() {
      this.fit();
    },
    spotOf(node, left, top) {
      const [dx, dy] = this.shifts.get(node);
      return [left + node.lon * this.narrowing * this.scale + dx, top - node.lat * this.scale + dy];
    },
    across(lon) {
      return this.x + lon * this.narrowing * this.scale;
    },
    down(lat) {
      return this.y - lat * this.scale;
    },
  },
};
