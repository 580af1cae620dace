/** A sheet made in script needs no second request, and passes a strict content security policy. */
export const style = new CSSStyleSheet()

style.replaceSync(`
:host {
  --surface: var(--pillion-surface, light-dark(#fff, #242220));
  --hover: var(--pillion-hover, light-dark(#f2efeb, #312e2b));
  --text: var(--pillion-text, light-dark(#201d1a, #edeae6));
  --muted: var(--pillion-muted, light-dark(#68615a, #aca59d));
  --line: var(--pillion-line, light-dark(#e2ddd6, #3b3733));
  --accent: var(--pillion-accent, light-dark(#b4430b, #f79a5c));
  --on-accent: var(--pillion-on-accent, light-dark(#fff, #201207));
  --good: var(--pillion-good, light-dark(#1c7240, #6ccb8f));
  --warn: var(--pillion-warn, light-dark(#855700, #e6b955));
  --bad: var(--pillion-bad, light-dark(#b3261e, #f79088));
  --radius: var(--pillion-radius, 8px);
  display: inline-flex; min-width: 0; max-width: 100%;
  font: var(--pillion-font, 13px/1.4 system-ui, sans-serif); color: var(--text);
}
* { box-sizing: border-box; }
[hidden], .notice:empty { display: none; }
:focus-visible, .chip:has(:focus-visible) { outline: 2px solid var(--accent); outline-offset: 1px; }
button, input, select { font: inherit; color: inherit; }
button { padding: 6px 12px; border: 1px solid var(--line); border-radius: var(--radius); background: var(--surface); cursor: pointer; }
button:hover { background: var(--hover); }
button.primary { border-color: transparent; background: var(--accent); color: var(--on-accent); font-weight: 600; }
b { font-weight: 600; }
small { display: block; font-size: .92em; color: var(--muted); }

.trigger { display: flex; align-items: center; gap: 8px; min-width: 0; height: 32px; padding: 0 10px; white-space: nowrap; }
.trigger > * { pointer-events: none; } /* A click on a part that is redrawn meanwhile would be lost. */
.name { font-weight: 600; }
.name, .detail { overflow: hidden; text-overflow: ellipsis; }
.detail { flex-shrink: 4; color: var(--muted); }
.detail + .detail { padding-left: 8px; border-left: 1px solid var(--line); }
.detail.danger-full-access { flex-shrink: 0; color: var(--bad); }
.trouble { color: var(--warn); }
.caret { flex: none; width: 6px; height: 6px; margin: -3px 2px 0; border: solid var(--muted); border-width: 0 1.5px 1.5px 0; rotate: 45deg; }
.dot { flex: none; width: 7px; height: 7px; border-radius: 50%; background: var(--warn); }
.dot.ready { background: var(--good); }
.dot.loading, .dot.starting { background: var(--muted); }
.dot.unavailable { background: var(--bad); }

dialog {
  inset: auto; width: min(660px, 100vw - 16px); height: min(470px, 100dvh - 16px); max-width: none; max-height: none; margin: 0; padding: 0;
  border: 1px solid var(--line); border-radius: calc(var(--radius) * 1.5); background: var(--surface); color: inherit;
  box-shadow: 0 16px 48px -8px #0003, 0 2px 8px #0001; overflow: hidden;
}
dialog::backdrop { background: none; }
.panel { display: grid; grid-template: minmax(0, 1fr) / minmax(0, 1fr) minmax(0, 1fr); height: 100%; }
.models { display: flex; flex-direction: column; min-height: 0; }
[type=search] { padding: 12px 14px; border: 0; border-bottom: 1px solid var(--line); background: none; outline: 0; }
[type=search]:focus-visible { border-color: var(--accent); }
::placeholder { color: var(--muted); }
.notice { padding: 12px 14px; color: var(--muted); overflow-wrap: anywhere; }
[role=listbox] { padding: 0 6px 6px; overflow-y: auto; outline: 0; scrollbar-width: thin; scroll-padding: 36px 0 6px; }
.group { display: flex; flex-wrap: wrap; align-items: center; gap: 2px 7px; padding: 12px 8px 4px; font-size: .92em; color: var(--muted); }
.group small { flex-basis: 100%; font-size: inherit; overflow-wrap: anywhere; }
[role=option] { position: relative; padding: 6px 28px 6px 8px; border-radius: var(--radius); font-weight: 500; cursor: pointer; overflow-wrap: anywhere; }
[role=option] small { overflow: hidden; font-weight: 400; white-space: nowrap; text-overflow: ellipsis; }
[role=option]:hover, .pointed { background: var(--hover); }
[aria-disabled] { color: var(--muted); cursor: not-allowed; }
[aria-selected=true]::after {
  content: ''; position: absolute; top: calc(50% - 7px); right: 12px; width: 5px; height: 10px;
  border: solid var(--accent); border-width: 0 2px 2px 0; rotate: 45deg;
}

.settings { display: flex; flex-direction: column; gap: 12px; padding: 14px 14px 0; border-left: 1px solid var(--line); overflow-y: auto; scrollbar-width: thin; }
.settings p { margin: 0; }
fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
legend { margin-bottom: 6px; padding: 0; font-weight: 600; }
.chips { display: flex; flex-wrap: wrap; gap: 4px; margin-bottom: 5px; }
.chip { position: relative; padding: 3px 9px; border: 1px solid var(--line); border-radius: var(--radius); }
.chip:hover { background: var(--hover); }
.chip input { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; opacity: 0; cursor: pointer; }
.chip:has(:checked) { border-color: var(--text); background: var(--text); color: var(--surface); }
.chip.danger-full-access:has(:checked) { border-color: var(--bad); background: var(--bad); }
.option { display: flex; align-items: center; justify-content: space-between; gap: 12px; }
.option + .option { margin-top: -6px; }
select { width: 46%; padding: 3px 6px; border: 1px solid var(--line); border-radius: var(--radius); background: var(--surface); }
.actions { position: sticky; bottom: 0; display: flex; flex-direction: row-reverse; gap: 8px; margin-top: auto; padding: 4px 0 12px; background: var(--surface); }

@media (width < 560px) {
  dialog { height: min(680px, 100dvh - 16px); max-height: none !important; }
  .panel { grid-template: minmax(0, 4fr) minmax(0, 5fr) / minmax(0, 1fr); }
  .settings { border-top: 1px solid var(--line); border-left: 0; }
}
@media (forced-colors: active) {
  .pointed, .chip:has(:checked) { outline: 2px solid Highlight; }
}
`)
