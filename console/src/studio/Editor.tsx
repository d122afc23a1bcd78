import "./Editor.css";

import { acceptCompletion } from "@codemirror/autocomplete";
import { indentWithTab } from "@codemirror/commands";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState, type Extension, Prec } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useComputedColorScheme } from "@mantine/core";
import { basicSetup } from "codemirror";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";

import type { Api } from "../api/client";
import { flinkSql, type Known } from "./completion";
import { spanOf } from "./places";

const COLOURS = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--info)", fontWeight: "560" },
  { tag: [tags.typeName, tags.standard(tags.name)], color: "var(--violet)" },
  { tag: tags.string, color: "var(--ok)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--idle)", fontStyle: "italic" },
]);

const changing = new Compartment();

export interface EditorHandle {
  goTo: (place: { line: number; column: number }) => void;
}

interface Props {
  label: string;
  value: string;
  /** Without it the text cannot be changed. */
  onChange?: (text: string) => void;
  hint?: string;
  known?: Known;
  /** They are underlined only while the text is the one that was checked, and then move with edits. */
  checked?: { sql: string; problems: Api["SqlProblem"][] };
  extra?: Extension;
  ref?: Ref<EditorHandle>;
}

export function Editor({ label, value, onChange, hint = "", known, checked, extra, ref }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const dark = useComputedColorScheme("light", { getInitialValueInEffect: false }) === "dark";
  const report = useEffectEvent((text: string) => text !== value && onChange?.(text));
  const readOnly = !onChange;

  const make = useEffectEvent(
    (parent: HTMLElement) =>
      new EditorView({
        parent,
        doc: value,
        extensions: [
          basicSetup,
          syntaxHighlighting(COLOURS),
          // Ctrl-Enter is for the page. Escape and then Tab leaves the editor.
          Prec.high(
            keymap.of([
              { key: "Mod-Enter", run: () => true },
              { key: "Tab", run: acceptCompletion },
            ]),
          ),
          readOnly
            ? EditorState.readOnly.of(true)
            : [keymap.of([indentWithTab]), lintGutter(), placeholder(hint)],
          // The last attribute keeps Escape from closing a dialog around the editor.
          EditorView.contentAttributes.of({
            "aria-label": label,
            tabindex: "0",
            "data-mantine-stop-propagation": "true",
          }),
          EditorView.updateListener.of((update) => update.docChanged && report(update.state.doc.toString())),
          changing.of([]),
          extra ?? [],
        ],
      }),
  );

  useEffect(() => {
    const made = make(holder.current as HTMLElement);
    view.current = made;
    return () => made.destroy();
  }, []);

  useEffect(() => {
    view.current?.dispatch({
      effects: changing.reconfigure([flinkSql(known), EditorView.darkTheme.of(dark)]),
    });
  }, [known, dark]);

  useEffect(() => {
    const state = view.current?.state;
    if (state && !state.doc.eq(state.toText(value)))
      view.current?.dispatch({ changes: { from: 0, to: state.doc.length, insert: value } });
  }, [value]);

  useEffect(() => {
    const state = view.current?.state;
    if (!state || (checked && !state.doc.eq(state.toText(checked.sql)))) return;
    const marks = (checked?.problems ?? []).map((problem) => ({
      ...spanOf(state.doc, problem),
      message: problem.message,
      severity: problem.severity === "error" ? ("error" as const) : ("warning" as const),
    }));
    view.current?.dispatch(setDiagnostics(state, marks));
  }, [checked]);

  useImperativeHandle(ref, () => ({
    goTo(problem) {
      if (!view.current) return;
      const { from, to } = spanOf(view.current.state.doc, problem);
      view.current.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
      view.current.focus();
    },
  }));

  return <div ref={holder} className="editor" />;
}
