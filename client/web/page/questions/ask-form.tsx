import { type ReactElement, useId } from 'react';
import { escapeControls } from '../../../../shared/escape.ts';
import type { AskedQuestion } from '../../../../shared/events/question.ts';

/** The model's own questions, each with its options and room for other words. */
export function AskForm({
  parts,
  onSubmit,
}: {
  parts: AskedQuestion[];
  onSubmit(choices: string[][]): void;
}): ReactElement {
  const form = useId();
  const named = parts.map((part, index) => ({ ...part, name: `${form}-${index}` }));
  return (
    <form
      className="fields"
      onSubmit={(event) => {
        event.preventDefault();
        const filled = new FormData(event.currentTarget);
        onSubmit(
          named.map(({ name }) =>
            filled
              .getAll(name)
              .map(String)
              .filter((text) => text.trim()),
          ),
        );
      }}
    >
      {named.map(({ name, question, options = [], multiSelect }) => (
        <fieldset key={name}>
          <legend>{escapeControls(question)}</legend>
          {options.map(({ label, description }) => (
            <label key={label}>
              <input type={multiSelect ? 'checkbox' : 'radio'} name={name} value={label} /> {escapeControls(label)}
              {description && <small> {escapeControls(description)}</small>}
            </label>
          ))}
          <input
            name={name}
            aria-label="Your own words"
            placeholder={options.length > 0 ? 'Or in your own words' : 'Your answer'}
          />
        </fieldset>
      ))}
      <div className="tools">
        <button type="submit" className="primary">
          Answer
        </button>
      </div>
    </form>
  );
}
