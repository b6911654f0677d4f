// Panning and zooming, for both drawings. A drawing gives `extent`, the [left, top, right, bottom] of what it shows,
// `margin` around that in pixels, `closest`, the largest zoom that fitting may choose, and `resized`.
const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const MAX_LABEL = 26;

export const shortened = (label) => {
  const characters = [...label];
  return characters.length > MAX_LABEL ? characters.slice(0, MAX_LABEL - 1).join("") + "…" : label;
};

// Whether two boxes, each a [left, top, right, bottom], have any part in common.
export const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

export const around = ([x, y], width, height) => [x - width / 2, y - height / 2, x + width / 2, y + height / 2];

export const framed = (svg) => `
  <div class="drawing" @keydown="nudge">
    <svg @pointerdown="drag($event, pan)" @wheel.prevent="zoom(Math.exp(-$event.deltaY / 400), $event)">${svg}</svg>
    <div class="zoom" v-if="nodes.length">
      <button aria-label="Zoom in" title="Zoom in" @click="zoom(1.4)"><q-icon name="add" /></button>
      <button aria-label="Zoom out" title="Zoom out" @click="zoom(1 / 1.4)"><q-icon name="remove" /></button>
      <button aria-label="Fit" title="Fit" @click="fit"><q-icon name="fit_screen" /></button>
    </div>
  </div>`;

export const pickable = `
  role="button" tabindex="0" :aria-label="node.label + ', ' + node.detail" :aria-pressed="selected.includes(node.id)"
  class="node" :class="{link: !node.colour}" :style="{'--colour': node.colour}" @click="dragged || $emit('pick', node.id)"
  @keydown.enter.space.prevent="$emit('pick', node.id)"`;

export const viewport = {
  props: { nodes: Array, selected: Array },
  emits: ["pick"],
  data: () => ({ x: 0, y: 0, scale: 1, width: 0, height: 0, dragged: false }),
  mounted() {
    this.observer = new ResizeObserver(([{ contentRect }]) => {
      ({ width: this.width, height: this.height } = contentRect);
      if (this.width) this.resized();
    });
    this.observer.observe(this.$el);
  },
  unmounted() {
    this.observer.disconnect();
  },
  methods: {
    fit() {
      if (!this.nodes.length || !this.width) return;
      const [left, top, right, bottom] = this.extent;
      const room = (size) => Math.max(size - 2 * this.margin, 50);
      this.scale = Math.min(room(this.width) / (right - left), room(this.height) / (bottom - top), this.closest);
      this.centre((left + right) / 2, (top + bottom) / 2);
    },
    centre(x, y) {
      this.x = this.width / 2 - x * this.scale;
      this.y = this.height / 2 - y * this.scale;
    },
    pan(dx, dy) {
      this.x += dx;
      this.y += dy;
    },
    zoom(factor, pointer) {
      const corner = this.$el.getBoundingClientRect();
      const x = pointer ? pointer.clientX - corner.left : this.width / 2;
      const y = pointer ? pointer.clientY - corner.top : this.height / 2;
      this.pan((x - this.x) * (1 - factor), (y - this.y) * (1 - factor));
      this.scale *= factor;
    },
    nudge(event) {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      this.pan(...ARROWS[event.key]);
    },
    drag(start, move) {
      const held = new AbortController();
      let last = start;
      this.dragged = false;
      const follow = (now) => {
        this.dragged ||= Math.hypot(now.clientX - start.clientX, now.clientY - start.clientY) > 4;
        if (!this.dragged) return;
        move(now.clientX - last.clientX, now.clientY - last.clientY);
        last = now;
      };
      addEventListener("pointermove", follow, { signal: held.signal });
      for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => held.abort(), { signal: held.signal });
    },
  },
};
