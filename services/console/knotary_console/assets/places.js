// Located nodes on a grid of degrees, with a scale. East and west shrink with the latitude, so near distances are true.
import { framed, pickable, shortened, viewport } from "/assets/viewport.js";

const METRES_PER_DEGREE = 111195;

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
    <g v-for="node in nodes" :key="node.id" ${pickable}
      :transform="'translate(' + across(node.lon) + ' ' + down(node.lat) + ')'">
      <title>{{ node.label }} · {{ node.detail }} · {{ node.lat }}, {{ node.lon }}</title>
      <circle class="ring" r="10" /><circle class="mark" r="6" />
      <text v-if="labelled.has(node.id) && !selected.includes(node.id)" class="tag beside" x="13" y="4">{{ shortened(node.label) }}</text>
    </g>
    <text v-for="node in chosen" class="tag" :x="across(node.lon) + 13" :y="down(node.lat) + 4">
      {{ shortened(node.label) }}
    </text>`),
  data: () => ({ margin: 110, closest: 20000 }),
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
    chosen() {
      return this.nodes.filter((node) => this.selected.includes(node.id));
    },
    // The selected node, and those whose labels have room at this zoom.
    labelled() {
      const chosen = [...this.chosen];
      const collide = (a, b) =>
        Math.abs(a.lat - b.lat) * this.scale < 14 && Math.abs(a.lon - b.lon) * this.scale * this.narrowing < 150;
      const covers = (a, b) => b.lon > a.lon && collide(a, b);
      for (const node of this.nodes) {
        if (!chosen.some((b) => collide(node, b)) && !this.nodes.some((b) => covers(node, b))) chosen.push(node);
      }
      return new Set(chosen.map((node) => node.id));
    },
  },
  watch: { outline: "fit" },
  methods: {
    shortened,
    across(lon) {
      return this.x + lon * this.narrowing * this.scale;
    },
    down(lat) {
      return this.y - lat * this.scale;
    },
  },
};
