// Nodes and the edges between them: boxes for the model's entities, dots for the graph's nodes.
import { layOut } from "/assets/layout.js";
import { around, framed, overlap, pickable, shortened, viewport } from "/assets/viewport.js";

const BOX_HEIGHT = 50;
const RADIUS = 12;
// Below this zoom the text of a box is too small to read.
const LEGIBLE = 0.7;
// Where along its edge a label may stand, the best first.
const LABEL_SPOTS = [0.5, 0.36, 0.64, 0.24, 0.76];
// Failing those, it moves off its edge by these parts of its own width and height.
const LABEL_NUDGES = [[0, 0], [0, -1], [0, 1], [0.5, 0], [-0.5, 0], [0, -2], [0, 2]];

export default {
  mixins: [viewport],
  props: { edges: Array, shape: String },
  emits: ["pick-edge"],
  template: framed(`
    <defs>
      <marker :id="'arrow-' + shape" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8"
        markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z" fill="context-stroke" /></marker>
    </defs>
    <g :transform="'translate(' + x + ' ' + y + ') scale(' + scale + ')'">
      <path v-for="edge in curves" :d="edge.path" class="edge" :class="{faint: edge.faint, lit: lit(edge)}"
        :marker-end="'url(#arrow-' + shape + ')'" />
      <template v-for="edge in curves">
        <path v-if="edge.id" :d="edge.path" class="edge-target" role="button" tabindex="0" :aria-label="nameOf(edge)"
          :aria-pressed="selected.includes(edge.id)" @click="dragged || $emit('pick-edge', edge.id)"
          @keydown.enter.space.prevent="$emit('pick-edge', edge.id)"><title>{{ edge.label }}</title></path>
      </template>
      <text v-for="[edge, [x, y]] in labels.edges" class="edge-label" :class="{lit: lit(edge)}" :x="x" :y="y"
        :font-size="11.5 * growth">{{ edge.label }}</text>
      <g v-for="node in nodes" :key="node.id" ${pickable} :transform="'translate(' + places.get(node.id) + ')'"
        @pointerdown.stop="drag($event, (dx, dy) => move(node.id, dx, dy))"
        @pointerenter="pointed = node.id" @pointerleave="pointed = null"
        @focus="focused(node.id)" @blur="pointed = null">
        <title>{{ node.label }} · {{ node.detail }}</title>
        <template v-if="shape === 'box'">
          <rect class="outline" :x="-widthOf(node) / 2" y="-25" :width="widthOf(node)" height="${BOX_HEIGHT}" rx="9" />
          <circle class="mark" :cx="15 - widthOf(node) / 2" cy="-8" r="5" />
          <text class="name" :x="27 - widthOf(node) / 2" y="-3">{{ shortened(node.label) }}</text>
          <text class="detail" :x="27 - widthOf(node) / 2" y="16">{{ node.detail }}</text>
        </template>
        <template v-else>
          <rect x="-20" y="-18" width="40" height="52" fill="transparent" />
          <circle class="ring" r="${RADIUS + 4}" />
          <circle class="mark" r="${RADIUS}" />
          <text v-if="node.more" class="more" y="5">+</text>
          <text v-if="labels.nodes.has(node)" class="tag" :y="tagDrop" :font-size="12.5 * growth">{{ shortened(node.label) }}</text>
        </template>
      </g>
    </g>`),
  data: () => ({ places: new Map(), pointed: null, margin: 16, closest: 1.1 }),
  computed: {
    // The server sends every prop again when one changes, and a new selection must not move anything.
    outline() {
      return JSON.stringify([this.nodes.map((node) => node.id), this.edges.length]);
    },
    extent() {
      const ends = (axis, sign) => this.nodes.map((n) => this.places.get(n.id)[axis] + (sign * this.sizeOf(n)[axis]) / 2);
      return [Math.min(...ends(0, -1)), Math.min(...ends(1, -1)), Math.max(...ends(0, 1)), Math.max(...ends(1, 1))];
    },
    byId() {
      return new Map(this.nodes.map((node) => [node.id, node]));
    },
    // Labels keep their size on the screen as the picture shrinks.
    growth() {
      return Math.max(1, 0.95 / this.scale);
    },
    tagDrop() {
      return RADIUS + 5 + 12 * this.growth;
    },
    // The labels that have room: the names of dots, and a spot for each edge's. What is pointed at goes first.
    labels() {
      const mark = (node) => (this.shape === "box" ? [this.widthOf(node), BOX_HEIGHT] : [2 * RADIUS, 2 * RADIUS]);
      const taken = this.nodes.map((node) => around(this.places.get(node.id), ...mark(node)));
      const sizeOf = (label) => [7.2 * label.length * this.growth, 15 * this.growth];
      const spotsOf = ({ spots, label }) =>
        LABEL_NUDGES.flatMap((nudge) => spots.map((spot) => sizeOf(label).map((size, axis) => spot[axis] + nudge[axis] * size)));
      const take = (spot, label, regardless) => {
        const box = around(spot, ...sizeOf(label));
        return (regardless || !taken.some((other) => overlap(box, other))) && taken.push(box);
      };
      const chosen = (node) => node.id === this.pointed || this.selected.includes(node.id);
      const dots = this.shape === "box" ? [] : this.nodes.toSorted((a, b) => chosen(b) - chosen(a));
      const nodes = dots.filter((node) => {
        const [x, y] = this.places.get(node.id);
        return take([x, y + this.tagDrop - 4 * this.growth], shortened(node.label), chosen(node));
      });
      const edges = this.curves
        .filter((edge) => !edge.faint || this.touches(edge, this.pointed) || this.selected.includes(edge.id))
        .sort((a, b) => this.lit(b) - this.lit(a))
        .map((edge) => [edge, spotsOf(edge).find((spot) => take(spot, edge.label))]);
      return { nodes: new Set(nodes), edges: edges.filter(([, spot]) => spot) };
    },
    curves() {
      const nodes = this.byId;
      const pairs = Map.groupBy(this.edges, (edge) => JSON.stringify([edge.start, edge.end].sort()));
      return [...pairs.values()].flatMap((edges) =>
        edges.map((edge, n) => ({
          ...edge,
          ...(edge.start === edge.end
            ? this.loop(nodes.get(edge.start), n)
            : this.arc(nodes.get(edge.start), nodes.get(edge.end), n - (edges.length - 1) / 2)),
        })),
      );
    },
  },
  watch: { outline: { handler: "arrange", immediate: true } },
  methods: {
    shortened,
    touches: (edge, id) => edge.start === id || edge.end === id,
    lit(edge) {
      return this.pointed ? this.touches(edge, this.pointed) : this.selected.some((id) => id === edge.id || this.touches(edge, id));
    },
    nameOf(edge) {
      return `${edge.label} from ${this.byId.get(edge.start).label} to ${this.byId.get(edge.end).label}`;
    },
    resized() {
      if (this.shape === "dot") return this.fit();
      this.places = new Map(); // The boxes are laid out for the room that they have.
      this.arrange();
    },
    widthOf(node) {
      return Math.max(shortened(node.label).length * 9.6, node.detail.length * 7.6) + 42;
    },
    sizeOf(node) {
      return this.shape === "box" ? [this.widthOf(node) + 36, BOX_HEIGHT + 36] : [shortened(node.label).length * 7.2 + 16, 56];
    },
    arrange() {
      const index = new Map(this.nodes.map((node, n) => [node.id, n]));
      const degrees = this.nodes.map(() => 0);
      const links = this.edges.map((edge) => [index.get(edge.start), index.get(edge.end), edge]);
      for (const [a, b] of links) degrees[a]++, degrees[b]++;
      const length = (a, b, faint) =>
        this.shape === "box" ? (faint ? 270 : 205) : 85 + 19 * Math.sqrt(Math.max(degrees[a], degrees[b]));
      const placed = layOut(
        this.nodes.map(this.sizeOf),
        links.map(([a, b, { faint, label }]) => [a, b, length(a, b, faint), faint ? 0 : label.length * 7]),
        this.nodes.map((node) => this.places.get(node.id)),
        this.width / this.height || 1.15,
        this.shape === "box" && [this.width, this.height].map((side) => (side - 2 * this.margin) / (LEGIBLE + 0.03)),
      );
      this.places = new Map(this.nodes.map((node, n) => [node.id, placed[n]]));
      this.fit();
      // A model that is too large to read whole opens at its middle. Fit still shows all of it.
      if (this.shape === "box" && this.scale < LEGIBLE) this.zoom(LEGIBLE / this.scale);
    },
    move(id, dx, dy) {
      const [x, y] = this.places.get(id);
      this.places.set(id, [x + dx / this.scale, y + dy / this.scale]);
    },
    focused(id) {
      const [x, y] = this.places.get(id), left = this.x + x * this.scale, top = this.y + y * this.scale;
      if (left < 0 || left > this.width || top < 0 || top > this.height) this.centre(x, y);
      this.pointed = id;
    },
    reveal(id) {
      this.scale = Math.max(this.scale, 0.8);
      this.centre(...this.places.get(id));
    },
    // Where a line from the node towards a point leaves the node's outline.
    rim(node, [towardsX, towardsY]) {
      const [x, y] = this.places.get(node.id), dx = towardsX - x, dy = towardsY - y;
      const part = this.shape === "box"
        ? Math.min((this.widthOf(node) / 2 + 3) / Math.abs(dx), (BOX_HEIGHT / 2 + 3) / Math.abs(dy))
        : (RADIUS + 4) / Math.hypot(dx, dy);
      return [x + dx * Math.min(part, 1), y + dy * Math.min(part, 1)];
    },
    arc(start, end, lane) {
      const [ax, ay] = this.places.get(start.id), [bx, by] = this.places.get(end.id);
      const bend = ((start.id < end.id ? 56 : -56) * lane) / (Math.hypot(bx - ax, by - ay) || 1);
      const pull = [(ax + bx) / 2 - (by - ay) * bend, (ay + by) / 2 + (bx - ax) * bend];
      const from = this.rim(start, pull), to = this.rim(end, pull);
      const along = (t) => [0, 1].map((axis) => (1 - t) ** 2 * from[axis] + 2 * t * (1 - t) * pull[axis] + t * t * to[axis]);
      return { path: `M${from}Q${pull} ${to}`, spots: LABEL_SPOTS.map(along) };
    },
    loop(node, lane) {
      const [x, y] = this.places.get(node.id), top = y - (this.shape === "box" ? BOX_HEIGHT / 2 : RADIUS) - 2;
      const rise = 34 + 20 * lane;
      return { path: `M${x - 10},${top}c-22,${-rise} 42,${-rise} 20,0`, spots: [[x, top - 0.75 * rise - 9]] };
    },
  },
};
