// Nodes and the edges between them: boxes for the model's entities, dots for the graph's nodes.
import { layOut } from "/assets/layout.js";
import { framed, pickable, shortened, viewport } from "/assets/viewport.js";

const BOX_HEIGHT = 50;
const RADIUS = 12;

export default {
  mixins: [viewport],
  props: { edges: Array, shape: String },
  template: framed(`
    <defs>
      <marker :id="'arrow-' + shape" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8"
        markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z" fill="context-stroke" /></marker>
    </defs>
    <g :transform="'translate(' + x + ' ' + y + ') scale(' + scale + ')'">
      <path v-for="edge in curves" :d="edge.path" class="edge" :class="{faint: edge.faint, lit: lit(edge)}"
        :marker-end="'url(#arrow-' + shape + ')'" />
      <template v-for="edge in curves">
        <text v-if="edge.faint ? touches(edge, pointed) : scale > 0.45" class="edge-label" :x="edge.x" :y="edge.y"
          :class="{lit: lit(edge), dim: pointed && !touches(edge, pointed)}">{{ edge.label }}</text>
      </template>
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
          <text class="tag" y="30">{{ shortened(node.label) }}</text>
        </template>
      </g>
    </g>`),
  data: () => ({ places: new Map(), pointed: null, margin: 30, closest: 1.1 }),
  computed: {
    // The server sends every prop again when one changes, and a new selection must not move anything.
    outline() {
      return JSON.stringify([this.nodes.map((node) => node.id), this.edges.length]);
    },
    extent() {
      const ends = (axis, sign) => this.nodes.map((n) => this.places.get(n.id)[axis] + (sign * this.sizeOf(n)[axis]) / 2);
      return [Math.min(...ends(0, -1)), Math.min(...ends(1, -1)), Math.max(...ends(0, 1)), Math.max(...ends(1, 1))];
    },
    curves() {
      const nodes = new Map(this.nodes.map((node) => [node.id, node]));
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
      return this.pointed ? this.touches(edge, this.pointed) : this.selected.some((id) => this.touches(edge, id));
    },
    widthOf(node) {
      return Math.max(shortened(node.label).length * 9.6, node.detail.length * 7.2) + 42;
    },
    sizeOf(node) {
      return this.shape === "box" ? [this.widthOf(node) + 36, BOX_HEIGHT + 36] : [shortened(node.label).length * 6.6 + 16, 56];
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
      );
      this.places = new Map(this.nodes.map((node, n) => [node.id, placed[n]]));
      this.fit();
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
      const middle = (axis) => (from[axis] + 2 * pull[axis] + to[axis]) / 4;
      return { path: `M${from}Q${pull} ${to}`, x: middle(0), y: middle(1) + 4 };
    },
    loop(node, lane) {
      const [x, y] = this.places.get(node.id), top = y - (this.shape === "box" ? BOX_HEIGHT / 2 : RADIUS) - 2;
      const rise = 34 + 20 * lane;
      return { path: `M${x - 10},${top}c-22,${-rise} 42,${-rise} 20,0`, x, y: top - 0.75 * rise - 4 };
    },
  },
};
