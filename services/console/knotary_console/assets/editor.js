// The model's text. It is kept as a draft in the browser's storage until it is saved, with the file that it began as.
import * as CM from "nicegui-codemirror";

const TYPING_PAUSE_MS = 300;

const setMarks = CM.StateEffect.define();
const marks = CM.StateField.define({
  create: () => CM.Decoration.none,
  update: (set, { effects, changes }) => effects.find((effect) => effect.is(setMarks))?.value ?? set.map(changes),
  provide: (field) => CM.EditorView.decorations.from(field),
});

export default {
  props: { file: Object, workspace: String },
  emits: ["resume", "edit", "save"],
  template: `
    <div>
      <div ref="host" class="host"></div>
      <div role="status" class="standing" :class="{unsaved}">
        {{ unsaved ? "Not saved. This browser keeps your draft." : "Saved. The next build uses it." }}
      </div>
    </div>`,
  data: () => ({ unsaved: false }),
  async mounted() {
    this.storageKey = `knotary-draft-${this.workspace}`;
    const kept = JSON.parse(localStorage.getItem(this.storageKey));
    const draft = kept && kept.text !== this.file.text ? kept : null;
    const language = new CM.Compartment();
    this.base = draft?.base ?? this.file;
    this.drafted = kept?.text;
    this.view = new CM.EditorView({
      doc: (draft ?? this.file).text,
      parent: this.$refs.host,
      extensions: [
        CM.basicSetup,
        CM.keymap.of([CM.indentWithTab, { key: "Mod-s", run: this.save }]),
        CM.indentUnit.of("  "),
        CM.themes.githubLight,
        CM.EditorView.lineWrapping,
        CM.EditorView.contentAttributes.of({ "aria-label": "The model's text" }),
        CM.EditorView.updateListener.of((update) => update.docChanged && this.edited()),
        language.of([]),
        marks,
      ],
    });
    if (draft) this.$emit("resume", draft.base);
    this.edited();
    window.socket.on("connect", this.edited); // What was typed while the connection was down has not been checked.
    const yaml = await CM.languages.find(({ name }) => name === "YAML").load();
    this.view.dispatch({ effects: language.reconfigure(yaml) });
  },
  methods: {
    written() {
      return this.view.state.doc.toString();
    },
    edited() {
      this.keepDraft();
      clearTimeout(this.pause);
      this.pause = setTimeout(() => this.$emit("edit", this.written()), TYPING_PAUSE_MS);
    },
    keepDraft() {
      const text = this.written();
      this.unsaved = text !== this.base.text;
      if (this.unsaved) {
        localStorage.setItem(this.storageKey, JSON.stringify({ text, base: this.base }));
        this.drafted = text;
      } else if (JSON.parse(localStorage.getItem(this.storageKey))?.text === this.drafted) {
        localStorage.removeItem(this.storageKey); // Another tab's draft stays.
      }
    },
    save() {
      this.$emit("save", this.written());
      return true;
    },
    startFrom(file, replacing) {
      this.base = file;
      if (replacing) this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: file.text } });
      this.keepDraft();
    },
    mark(mistakes) {
      const { doc } = this.view.state;
      const lines = mistakes
        .filter(([line]) => line <= doc.lines)
        .map(([line, title]) => CM.Decoration.line({ class: "mistaken", attributes: { title } }).range(doc.line(line).from));
      this.view.dispatch({ effects: setMarks.of(CM.Decoration.set(lines, true)) });
    },
    reveal(line) {
      const { doc } = this.view.state;
      this.view.dispatch({ selection: { anchor: doc.line(Math.min(line || 1, doc.lines)).from }, scrollIntoView: true });
      this.view.focus();
    },
  },
};
