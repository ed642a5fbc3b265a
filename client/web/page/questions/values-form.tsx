// A form built from a flow's declaration. It sends text, which the daemon checks as it would if typed.
import { Upload } from 'lucide-react';
import { type ReactElement, type ReactNode, useEffect, useId, useState } from 'react';
import type { Field } from '../../../../shared/protocol/views.ts';
import { joined, overridden, sourceOf } from '../../../../shared/wording.ts';
import { useAction } from '../hooks.ts';
import { upload } from '../link.ts';
import { FileButton, Problem } from '../parts.tsx';

type ControlProps = { id: string; field: Field; value: string; onChange(value: string): void };

function Control({ id, field, value, onChange }: ControlProps): ReactElement {
  const { type, list, choices, min, max, default: usual, given } = field;
  const uploading = useAction();
  // Nothing is sent for an empty field, so it would keep a value that is no longer on screen.
  const common = {
    id,
    value,
    required: given !== null && given.value.toString() !== '',
    'aria-describedby': `${id}-about`,
  };
  if (!list && (type === 'enum' || type === 'boolean'))
    return (
      <select {...common} onChange={({ target }) => onChange(target.value)}>
        {!given && <option value="">{usual === null ? 'Choose…' : `${usual} (default)`}</option>}
        {(type === 'enum' ? choices : [true, false]).map(String).map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    );
  const kind = list ? 'text' : type === 'date' ? 'date' : type === 'number' || type === 'integer' ? 'number' : 'text';
  const take = async (files: File[]): Promise<void> => onChange((await Promise.all(files.map(upload))).join(', '));
  return (
    <>
      <div className="control">
        <input
          {...common}
          type={kind}
          min={min?.toString()}
          max={max?.toString()}
          step={type === 'number' ? 'any' : undefined}
          placeholder={usual?.toString() ?? (type === 'file' || type === 'directory' ? 'A path' : undefined)}
          onChange={({ target }) => onChange(target.value)}
        />
        {type === 'file' && (
          <FileButton
            label={`Upload ${field.name}`}
            multiple={list === true}
            onFiles={(files) => uploading.run(() => take(files))}
          >
            <Upload />
          </FileButton>
        )}
      </div>
      <Problem>{uploading.error}</Problem>
    </>
  );
}

function Standing({ field: { given, required } }: { field: Field }): ReactElement {
  if (!given) return <span className={`pill ${required ? 'open' : 'plain'}`}>{required ? 'needed' : 'optional'}</span>;
  return <span className="pill plain">from {sourceOf(given)}</span>;
}

type Props = {
  fields: Field[];
  /** What is wrong with a field's last value, if anything. */
  remarkOn?(name: string): string | undefined;
  /** Whether the form now differs from what was given. */
  onEdit?: ((isChanged: boolean) => void) | undefined;
  onSubmit(values: Record<string, string>): void;
  /** The buttons. */
  children: ReactNode;
};

export function ValuesForm({ fields, remarkOn, onEdit, onSubmit, children }: Props): ReactElement {
  const form = useId();
  // Only what was changed is sent, so that the rest keeps its source.
  const [edited, setEdited] = useState<Record<string, string>>({});
  const changed = Object.entries(edited).filter(
    ([name, value]) => value !== (fields.find((field) => field.name === name)?.given?.value.toString() ?? ''),
  );
  const isChanged = changed.length > 0;
  useEffect(() => onEdit?.(isChanged), [onEdit, isChanged]);
  return (
    <form
      className="fields"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(Object.fromEntries(changed.filter(([, value]) => value.trim() !== '')));
      }}
    >
      {fields.map((field, index) => {
        const { name, description, list, choices, given } = field;
        const id = `${form}-${index}`;
        const value = Object.hasOwn(edited, name) ? edited[name] : given?.value.toString();
        const overrode = given && overridden(given);
        const several = list && `several${choices.length > 0 ? ` of ${choices.join(', ')}` : ''}, with commas between`;
        return (
          <div key={name}>
            <div className="tools">
              <label htmlFor={id}>{name}</label>
              <Standing field={field} />
            </div>
            <Control
              id={id}
              field={field}
              value={value ?? ''}
              onChange={(text) => setEdited((rest) => ({ ...rest, [name]: text }))}
            />
            <small id={`${id}-about`}>
              {joined(remarkOn?.(name) ?? description, several, overrode && `overrode ${overrode}`)}
            </small>
          </div>
        );
      })}
      <div className="tools">{children}</div>
    </form>
  );
}
