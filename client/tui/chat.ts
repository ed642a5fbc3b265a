import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { type Component, type KeyId, matchesKey } from '@mariozechner/pi-tui';
import { messageOf } from '../../shared/errors.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import { VERSION } from '../../shared/installation.ts';
import type { Target } from '../../shared/protocol/methods.ts';
import type { SkillView } from '../../shared/protocol/views.ts';
import type { Client } from '../connection/client.ts';
import { type LeavingReason, leaveSession } from '../connection/leaving.ts';
import { type Block, note } from '../conversation/view.ts';
import { Attention } from './attention.ts';
import { Answering } from './input/answering.ts';
import { commandIn, mistypedIn, nextMode } from './input/commands.ts';
import { Completion } from './input/completion.ts';
import { Composer } from './input/composer.ts';
import { History } from './input/history.ts';
import type { PromptEditor } from './input/prompt-editor.ts';
import { type OutgoingPrompt, PromptSender } from './prompt-sender.ts';
import type { Screen } from './screen.ts';
import { FRAME_MS, footerLines } from './view/footer.ts';
import { prepareColours } from './view/syntax.ts';
import { Transcript } from './view/transcript.ts';

const GREETING = note('aside', `Annal ${VERSION} · / for skills, @ for files, /help for the rest`);
const AGAIN_TO_LEAVE = 'Press Ctrl-C again to leave.';

/** `session` is shown at once. `target` is where the first prompt goes. */
export type Opening = { session: string | null; target: Target; remark?: string };

type Setting = { screen: Screen; client: Client; cwd: string; options: TurnOptions; files: string[] };

/** The conversation on screen: it joins the keys, the session and the view. */
export class Chat implements Component {
  sender: PromptSender;
  /** Resolves when the user leaves. */
  readonly left: Promise<void>;
  readonly #setting: Setting;
  readonly #composer: Composer;
  readonly #editor: PromptEditor;
  readonly #history: History;
  readonly #attention: Attention;
  readonly #answering = new Answering();
  #transcript = new Transcript();
  #skills: Promise<SkillView[]>;
  /** Shown until the next key. */
  #hint = '';
  /** Stands for the directory of a session that does not exist yet. */
  #lastCwd: string;
  #expanded = false;
  #leaving = false;
  #leave = (): void => {};
  /** What was entered is handled in order, though a command waits for the daemon. */
  #entered: Promise<void> = Promise.resolve();
  readonly #farewells: Promise<void>[] = [];

  constructor(setting: Setting, { session, target, remark }: Opening) {
    this.#setting = setting;
    this.#lastCwd = setting.cwd;
    this.left = new Promise((resolve) => {
      this.#leave = () => {
        this.#leaving = true;
        resolve();
      };
    });
    this.#attention = new Attention(setting.screen);
    this.#history = new History(setting.client);
    this.#composer = new Composer(setting.screen, {
      enter: () => this.#enter(),
      history: () => this.#entered.then(() => this.#history.read(this.sender)),
      handleInput: (data) => this.handleInput(data),
      warn: (text) => this.#warn(text),
    });
    this.#editor = this.#composer.editor;
    this.#editor.onChange = () => this.#answering.edit(this.#editor.getExpandedText(), performance.now());
    this.#editor.setAutocompleteProvider(
      new Completion({ skills: () => this.#skills, cwd: () => (existsSync(this.#cwd) ? this.#cwd : setting.cwd) }),
    );
    this.sender = this.#newSender(target, setting.options, setting.files);
    if (session) this.sender.follow(session);
    this.#show([GREETING, ...(remark ? [note('notice', remark)] : [])]);
    this.#skills = this.#readSkills();
    setInterval(() => this.sender.isRunning && this.#show([]), FRAME_MS).unref();
  }

  get #cwd(): string {
    return this.sender.session?.status?.cwd ?? this.#lastCwd;
  }

  /** Runs a command, or sends a prompt. */
  submit(prompt: OutgoingPrompt): void {
    this.#entered = this.#entered
      .then(() => this.#handle(prompt))
      .catch((error: unknown) => this.#show([note('error', messageOf(error))]));
  }

  /** Resolves once all that was entered has been sent. */
  async close(): Promise<void> {
    await this.#entered;
    await this.#closeSession('prompt_input_exit');
    await Promise.all(this.#farewells);
  }

  async #closeSession(reason: LeavingReason): Promise<void> {
    await this.sender.close();
    this.#lastCwd = this.#cwd;
    const { session, options } = this.sender;
    // A daemon that was stopped is not started for nothing.
    if (session && (!session.trouble || session.status?.awaits_leaving))
      this.#farewells.push(leaveSession(this.#setting.client, session.id, reason, options));
  }

  render(width: number): string[] {
    const { sender } = this;
    const layout = { width, expanded: this.#expanded, cwd: this.#cwd, home: homedir() };
    const lines = this.#transcript.lines(layout, sender.session?.conversation.reply ?? '');
    if (this.#leaving) return lines;
    const parts = { sender, answering: this.#answering, editor: this.#composer, hint: this.#hint };
    return lines.concat(footerLines(parts, Date.now(), layout));
  }

  invalidate(): void {}

  handleInput(data: string): void {
    const hint = this.#hint;
    this.#hint = '';
    // Skills are written while a session is open.
    if (data === '/' && this.#editor.getText() === '') void this.#readSkills();
    const bindings = this.#composer.isModal ? [] : this.#bindings(hint);
    const action = bindings.find(([key, applies]) => applies && matchesKey(data, key))?.[2];
    if (action) action();
    else this.#composer.handleInput(data);
  }

  /** A key, whether it applies now, and what it does. The first that applies wins, and the editor gets the rest. */
  #bindings(hint: string): [KeyId, boolean, () => void][] {
    const { sender } = this;
    const { screen } = this.#setting;
    const empty = this.#editor.getText() === '';
    const choosing = empty && this.#answering.choices.length > 0;
    const cancellable = sender.isRunning || this.#answering.question !== null;
    return [
      ['escape', cancellable && !this.#editor.isShowingAutocomplete(), () => sender.cancel()],
      ['ctrl+c', sender.isRunning && !sender.session?.trouble, () => sender.cancel()],
      ['ctrl+c', !empty, () => this.#editor.setText('')],
      ['ctrl+c', hint === AGAIN_TO_LEAVE, this.#leave],
      ['ctrl+c', true, () => (this.#hint = AGAIN_TO_LEAVE)],
      ['ctrl+d', empty, this.#leave],
      ['ctrl+q', !empty, () => this.#queue()],
      ['shift+tab', true, () => sender.useMode(nextMode(sender.mode, this.#setting.options.permission_mode))],
      ['ctrl+o', true, () => (this.#expanded = !this.#expanded)],
      ['ctrl+l', true, () => screen.tui.requestRender(true)],
      ['ctrl+z', true, () => screen.suspend()],
      [
        'space',
        choosing && this.#answering.takesSeveral && this.#answering.selected >= 0,
        () => this.#answering.toggle(),
      ],
      ['up', choosing, () => this.#answering.move(-1, performance.now())],
      ['up', empty && sender.canTakeBack, () => sender.takeBack()],
      ['down', choosing, () => this.#answering.move(1, performance.now())],
    ];
  }

  #enter(): void {
    const verdict = this.#answering.enter(performance.now());
    if (verdict?.kind === 'hold') this.#hint = verdict.why;
    else this.#editor.setText('');
    if (verdict?.kind === 'send') this.submit(verdict.prompt);
  }

  #queue(): void {
    const typed = this.#editor.getExpandedText();
    this.#editor.setText('');
    if (typed.trim()) this.submit({ text: typed.trim(), typed, afterTurn: true });
  }

  async #handle(prompt: OutgoingPrompt): Promise<void> {
    const { text, typed = text } = prompt;
    if (prompt.typed && /^!\s*\S/.test(prompt.typed))
      return this.sender.send({ text: text.slice(1).trim(), typed, shell: true });
    const skills = text.startsWith('/') ? await this.#skills : [];
    const command = commandIn(text, skills);
    // The skill may have been written since the list was read. With no list, the daemon is left to judge.
    const latest = mistypedIn(typed, skills) ? await this.#readSkills() : [];
    const mistyped = latest.length > 0 && mistypedIn(typed, latest);
    if (mistyped) {
      this.#editor.restore(typed);
      return this.#warn(mistyped);
    }
    if (!command) return this.sender.send(prompt);
    this.#history.keep(text);
    const echo: Block[] = [{ kind: 'prompt', text, attached: [] }];
    const show = (blocks: Block[]): void => this.#show([...echo.splice(0), ...blocks]);
    const blocks = await command({
      client: this.#setting.client,
      sender: this.sender,
      skills,
      cwd: this.#cwd,
      open: (session) => this.#open(session),
      fork: (target, draft) => this.#fork(target, draft),
      show,
      pick: (picker) => this.#composer.pick(picker),
      leave: this.#leave,
    });
    if (blocks.length > 0) show(blocks);
  }

  async #open(id: string | null): Promise<void> {
    await this.#clearAway(id ? 'other' : 'clear');
    const { options, target } = this.sender;
    // A session that is resumed keeps its own model.
    this.sender = id
      ? this.#newSender({ resume: id }, { ...options, model: undefined, provider: undefined }, [])
      : this.#newSender({ cwd: this.#cwd, worktree: target.worktree }, options, []);
    if (id) this.sender.follow(id);
    this.#show([]);
    void this.#readSkills();
  }

  async #fork(target: Target, draft: string): Promise<void> {
    await this.#clearAway('other');
    this.sender = this.#newSender(target, this.sender.options, []);
    this.#editor.restore(draft);
    this.#show([note('info', 'Rewound. Your next prompt goes on from there, in a copy of that session.')]);
  }

  /** Leaves the session, for another to be shown in its place. */
  async #clearAway(reason: LeavingReason): Promise<void> {
    await this.#closeSession(reason);
    while (this.sender.later.length > 0) this.sender.takeBack();
    const { session } = this.sender;
    this.#transcript = new Transcript();
    this.#transcript.add([
      GREETING,
      ...(session ? [note('aside', `To resume the last session: annal -r ${session.id}`)] : []),
    ]);
  }

  #newSender(target: Target, options: TurnOptions, files: string[]): PromptSender {
    const listener = {
      show: (blocks: Block[]) => this.#show(blocks),
      answered: (question: string, text: string) =>
        this.#transcript.fold(question, text, this.#setting.screen.tui.terminal.rows),
      giveBack: (text: string, cause: 'refused' | 'dropped') => {
        if (cause === 'refused') this.#history.keep(text);
        this.#editor.restore(text);
        this.#answering.pause(performance.now());
      },
    };
    return new PromptSender(this.#setting.client, listener, { target, options, files });
  }

  #show(blocks: Block[]): void {
    const { session } = this.sender;
    for (const block of blocks) if (block.kind === 'reply') void prepareColours(block.text);
    void prepareColours(session?.conversation.reply ?? '');
    this.#transcript.add(blocks);
    this.#attention.update(session, this.#cwd, blocks);
    this.#answering.show(session?.status ? session.conversation.question : null, performance.now());
    this.#setting.screen.tui.requestRender();
  }

  #warn(hint: string): void {
    this.#hint = hint;
    this.#show([]);
  }

  /** The list is a convenience: without it, a skill can still be typed. */
  #readSkills(): Promise<SkillView[]> {
    const { plugin_dirs, settings } = this.#setting.options;
    this.#skills = this.#setting.client
      .request('skills', { session: this.sender.session?.id, cwd: this.#cwd, plugin_dirs, settings })
      .catch(() => []);
    return this.#skills;
  }
}
